// Which nodes compute something else than the others do.
#include <cmath>

#include "analysis/compare/methods.hpp"
#include "analysis/fleet/checks.hpp"
#include "util/text.hpp"

namespace accelbench::fleet {
namespace {

using recorded::Result;

/// At each place, of the lists that are as long as the first. NaN is passed over.
std::vector<double> median_of_each(const std::vector<const std::vector<double>*>& lists) {
  std::vector<double> medians(lists.front()->size());
  std::vector<double> values;
  for (size_t i = 0; i < medians.size(); ++i) {
    values.clear();
    for (const std::vector<double>* list : lists) {
      if (list->size() == medians.size() && !std::isnan((*list)[i])) values.push_back((*list)[i]);
    }
    medians[i] = values.empty() ? NAN : median(values);
  }
  return medians;
}

/// Empty unless enough of the members have one. It has the tensors that most of those do.
recorded::Fingerprint median_fingerprint(Members members, recorded::Fingerprint Result::* kind) {
  std::erase_if(members, [&](const Member* member) { return (member->result().*kind).empty(); });
  if (members.size() < kFewestNodes) return {};
  members = majority_by(members, [&](const Member& member) {
    return std::pair((member.result().*kind).size(), (member.result().*kind).leaves_rows_out);
  });
  if (members.empty()) return {};
  recorded::Fingerprint middle = members.front()->result().*kind;
  for (size_t i = 0; i < middle.size(); ++i) {
    std::vector<const std::vector<double>*> projections;
    std::vector<double> norms;
    for (const Member* member : members) {
      const auto& [name, sketch] = (member->result().*kind)[i];
      if (name != middle[i].first || std::isnan(sketch.norm)) continue;
      projections.push_back(&sketch.projections);
      norms.push_back(sketch.norm);
    }
    if (!norms.empty()) middle[i].second = {median(norms), median_of_each(projections)};
  }
  return middle;
}

/// A run that has the members' median for each figure.
RunFile median_run(const Members& members) {
  const Members alike = majority_by(members, [](const Member& member) {
    const Result& result = member.result();
    return std::tuple(result.losses.size(), result.grad_norms.size(),
                      result.held_out ? result.held_out->steps : std::vector<int64_t>());
  });
  const Members& counted = alike.empty() ? members : alike;
  const auto median_of = [&](const auto& list_of) {
    std::vector<const std::vector<double>*> lists;
    for (const Member* member : counted) lists.push_back(&list_of(member->result()));
    return median_of_each(lists);
  };
  Result middle = counted.front()->result();
  middle.losses = median_of(std::mem_fn(&Result::losses));
  middle.grad_norms = median_of(std::mem_fn(&Result::grad_norms));
  if (alike.empty()) middle.held_out.reset();
  if (middle.held_out)
    middle.held_out->losses =
        median_of([](const Result& result) -> const auto& { return result.held_out->losses; });
  for (const auto kind : {&Result::fingerprint, &Result::isolated_fingerprint})
    middle.*kind = median_fingerprint(members, kind);
  return run_of(std::move(middle), "the median");
}

void hold_against(const RunFile& middle, Member& member, CompareSettings settings) {
  // A timed run's later losses were never calibrated, but its first step comes before any update.
  const bool is_timed = middle.result.kind == recorded::Benchmark::throughput;
  settings.strict = settings.strict || is_timed;
  Comparison comparison;
  judge_convergence_run({&middle}, *member.run, settings, comparison);
  if (is_timed)
    std::erase_if(comparison.checks, [](const Check& check) { return check.name != "First step"; });
  if (comparison.verdict() == Verdict::pass) return;
  (comparison.verdict() == Verdict::fail ? member.standing.reasons : member.standing.doubts)
      .push_back("numerics: " + comparison.summary());
}

/// Where the arithmetic has a fixed order, healthy nodes with the same software agree to the last bit.
void check_bits(const Members& members) {
  Members same_setup = majority_by(members, [](const Member& member) {
    const Result& result = member.result();
    Json setup{result.execution.json, result.environment.json};
    setup[0].erase("injected_fault");
    for (const char* key : {"host", "device_memory_bytes"}) setup[1].erase(key);
    return dump_json(setup);
  });
  if (same_setup.size() < kFewestNodes) return;
  const Result& any = same_setup.front()->result();
  if (any.accelerator != "cpu" && !any.execution.is_on("deterministic")) return;
  const Members agreeing =
      majority_by(same_setup, [](const Member& member) { return member.result().losses; });
  if (agreeing.empty()) return;
  const std::vector<double>& usual = agreeing.front()->result().losses;
  for (Member* member : same_setup) {
    const auto [own, other] = std::ranges::mismatch(member->result().losses, usual);
    const auto is_numeric = [](const std::string& reason) { return reason.starts_with("numerics"); };
    if (own == member->result().losses.end() || other == usual.end() ||
        std::ranges::any_of(member->standing.reasons, is_numeric))
      continue;
    member->standing.reasons.push_back(
        fmt::format("numerics: its loss at step {} differs from that of {} nodes which agree bit for bit",
                    other - usual.begin(), agreeing.size()));
  }
}

}  // namespace

void check_numerics(const Members& members, const CompareSettings& settings) {
  // Timed runs of one job may differ in their seeds and lengths.
  Members alike =
      majority_by(members, [](const Member& member) { return member.result().workload.text("digest"); });
  std::erase_if(alike, [](const Member* member) { return member->result().losses.empty(); });
  if (alike.size() < kFewestNodes) return;
  const RunFile middle = median_run(alike);
  for (Member* member : alike) hold_against(middle, *member, settings);
  check_bits(alike);
}

}  // namespace accelbench::fleet
