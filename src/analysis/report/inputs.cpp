#include "analysis/report/inputs.hpp"

#include <set>

#include "analysis/compare/soundness.hpp"
#include "analysis/report/groups.hpp"
#include "analysis/report/privacy.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

/// With more throughput runs than this, repeats of a configuration show only in its trend.
constexpr size_t kMostRunsInFull = 12;

/// One kind of accelerator in several places within a day. Nightly runs on rented machines span more.
bool look_like_fleet(const accelbench::Runs& runs) {
  constexpr int64_t kDayS = 86'400;
  std::set<std::string> places;
  std::set<std::string> accelerators;
  std::set<int64_t> starts;
  for (const RunFile* run : runs) {
    places.insert(fleet::place_of(run->result));
    accelerators.insert(run->result.accelerator);
    if (const std::optional<int64_t> start = run->result.started_s()) starts.insert(*start);
  }
  return places.size() >= fleet::kFewestNodes && accelerators.size() == 1 &&
         (starts.empty() || *starts.rbegin() - *starts.begin() < kDayS);
}

void judge_own_fleet(Inputs& inputs, bool is_fleet) {
  accelbench::Runs runs;
  for (const Run& run : inputs.runs) runs.push_back(&run);
  if (!is_fleet && (!inputs.fleets.empty() || !inputs.costs.empty() || !look_like_fleet(runs))) return;
  if (runs.empty()) throw BadInput("--fleet needs the nodes' results");
  const fleet::Fleet found = fleet::judge(runs, inputs.settings);
  if (is_fleet && !found.refusal.empty()) throw BadInput("--fleet: " + found.refusal);
  if (found.refusal.empty()) inputs.fleets.push_back({found});
}

void name_runs(Inputs& inputs) {
  std::map<const Run*, std::string> name_of_run;
  // A current run is named among the current ones, which needs fewer words.
  for (const Runs* among : {&inputs.convergence_runs, &inputs.timed, &inputs.current, &inputs.untimed}) {
    const std::vector<std::string> names = unique_names(*among);
    for (size_t i = 0; i < among->size(); ++i) name_of_run[(*among)[i]] = names[i];
  }
  for (Run& run : inputs.runs) run.name = name_of_run.at(&run);
}

void sort_runs(Inputs& inputs) {
  for (Run& run : inputs.runs) {
    run.configuration = Configuration(run.result);
    run.started_s = run.result.started_s();
    run.metrics = run.result.metrics();
    const bool is_throughput = run.result.kind == recorded::Benchmark::throughput;
    if (!is_throughput) inputs.convergence_runs.push_back(&run);
    if (run.result.speed_refusal().empty()) {
      inputs.timed.push_back(&run);
    } else if (is_throughput) {
      inputs.untimed.push_back(&run);
    }
  }
  inputs.current = inputs.timed.size() <= kMostRunsInFull || inputs.is_suites_folder
                       ? inputs.timed
                       : newest_of_each_configuration(inputs.timed);
  name_runs(inputs);
}

/// `compare` speaks of files, and the page of labels.
void use_label(Comparison& comparison, const std::string& file, const std::string& label) {
  if (label.empty() || contains(label, file)) return;
  const auto rename = [&](std::string& text) { text = with_name_replaced(text, file, label); };
  std::ranges::for_each(comparison.warnings, rename);
  std::ranges::for_each(comparison.checks, rename, &Check::detail);
  rename(comparison.refusal);
}

Comparison by_labels(Comparison comparison, const Runs& runs) {
  for (const Run* run : runs)
    use_label(comparison, run->log.name, run->result.label.empty() ? "" : run->name);
  return comparison;
}

void compare_pairs(Inputs& inputs) {
  const Pairing pairing = pair_runs(inputs.convergence_runs);
  inputs.could_pair_otherwise = pairing.has_alternative;
  std::set<const Run*> paired;
  for (const auto& [reference, candidate] : pairing.pairs) {
    inputs.comparisons.push_back(
        {reference, candidate,
         by_labels(compare_runs({reference}, {candidate}, inputs.settings), {reference, candidate})});
    paired.insert({reference, candidate});
  }
  for (const Run* run : inputs.convergence_runs) {
    if (paired.contains(run)) continue;
    // A NaN or an audit fails a run even if it has no reference.
    Comparison alone{.kind = "convergence", .unit = run->log.unit};
    check_audits({run}, alone);
    check_soundness({run}, alone);
    locate_by_audits({run}, alone);
    if (alone.verdict() == Verdict::fail) {
      inputs.comparisons.push_back({nullptr, run, by_labels(alone, {run})});
    } else {
      inputs.unpaired.push_back(run);
    }
  }
  std::ranges::stable_sort(inputs.comparisons, std::greater(),
                           [](const RunComparison& pair) { return tone_of(pair.comparison); });
}

void compare_score_files(Inputs& inputs) {
  const std::vector<scoring::ScoreFile>& files = inputs.scores;
  std::map<std::string, int> uses;
  for (const scoring::ScoreFile& file : files) ++uses[file.label];
  for (scoring::ScoreFile& file : inputs.scores) {
    if (!file.label.empty() && uses[file.label] > 1) file.label += fmt::format(" ({})", file.name);
  }
  const std::vector<size_t> references = references_among(files);
  const auto add = [&](size_t reference, size_t candidate) {
    inputs.score_comparisons.push_back({&files[reference], &files[candidate],
                                        compare_scores(files[reference], files[candidate], inputs.settings)});
    for (const size_t i : {reference, candidate})
      use_label(inputs.score_comparisons.back().comparison, files[i].name, files[i].label);
  };
  for (size_t i = 0; i < files.size(); ++i) {
    if (references[i] != i) add(references[i], i);
    if (std::ranges::count(references, i) == 1) inputs.unpaired_scores.push_back(&files[i]);
  }
  // They were given to be compared, so the page says why they cannot be.
  if (files.size() > 1 && inputs.score_comparisons.empty()) add(0, 1);
  const auto tone_of_scores = [](const ScoreComparison& pair) { return tone_of(pair.comparison); };
  std::ranges::stable_sort(inputs.score_comparisons, std::greater(), tone_of_scores);
  if (!inputs.score_comparisons.empty()) inputs.quality = tone_of_scores(inputs.score_comparisons.front());
  for (const VerdictFile& file : inputs.score_verdicts)
    inputs.quality = std::max(inputs.quality, tone_of(file.verdict));
}

void gather_verdicts(Inputs& inputs) {
  const auto add = [&](Tone tone, const std::vector<Platform>& platforms) {
    inputs.convergence = std::max(inputs.convergence, tone);
    if (tone != Tone::good) return;
    for (const Platform& platform : platforms) add_platform(inputs.passed, platform);
  };
  for (const RunComparison& pair : inputs.comparisons)
    add(tone_of(pair.comparison), pair.comparison.platforms);
  for (const Run* run : inputs.untimed) {
    if (run->result.failed_audit() && run->result.injected_fault().empty()) add(Tone::bad, {});
  }
  for (const VerdictFile& file : inputs.verdicts) add(tone_of(file.verdict), file.platforms);
  for (const CostFile& file : inputs.costs) {
    if (file.convergence.verdict) add(tone_of(*file.convergence.verdict), file.convergence.platforms);
  }
}

}  // namespace

Inputs::Inputs(const std::vector<std::string>& files, const std::string& column, const CompareSettings& rules,
               Hosts hosts, bool is_fleet)
    : settings(rules) {
  read_files(*this, files, column, hosts);
  judge_own_fleet(*this, is_fleet);
  hide_private_details(*this, hosts);
  sort_runs(*this);
  compare_pairs(*this);
  compare_score_files(*this);
  gather_verdicts(*this);
}

Inputs::Inputs(OfSuite folder, Hosts hosts)
    : servings(std::move(folder.servings)), suites{std::move(folder.table)}, is_suites_folder(true) {
  for (RunFile& file : folder.runs) runs.push_back({std::move(file)});
  hide_private_details(*this, hosts);
  sort_runs(*this);
}

Runs Inputs::current_and_convergence_runs() const {
  const std::set<const Run*> listed(current.begin(), current.end());
  Runs all = current;
  std::ranges::copy_if(convergence_runs, std::back_inserter(all),
                       [&](const Run* run) { return !listed.contains(run); });
  return all;
}

}  // namespace accelbench::report
