// How much faster or slower one run is than another.
#include <algorithm>

#include <cmath>

#include "analysis/compare/methods.hpp"
#include "analysis/compare/slowdown_check.hpp"
#include "analysis/compare/speed_workload.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The allowed differences that bear most on speed.
std::vector<Difference> setup_differences(const RunFile& reference, const RunFile& candidate) {
  const auto setup_of = [](const RunFile& run) {
    Json setup = Json::object();
    for (const char* key : {"global_batch", "data"})
      setup["workload"][key] = defining_fields(run.workload).value(key, Json());
    for (const char* key : {"precision", "kernels", "batch_size", "recompute", "ranks", "parallel"})
      setup[key] = run.execution.value(key, Json());
    return setup;
  };
  return differences(setup_of(reference), setup_of(candidate), "");
}

std::string speed_refusal(const Runs& references, const Runs& candidates) {
  for (const Runs* side : {&references, &candidates}) {
    for (const RunFile* run : *side) {
      if (run->status != "complete") return run->incompleteness();
      if (!run->injected_fault().empty())
        return fmt::format("{} was run with --inject-fault {}, and a faulty run has no speed", run->log.name,
                           run->injected_fault());
      if (!run->rates) return run->log.name + ": throughput is null";
      if (const auto found = differences(speed_workload(references.front()->workload),
                                         speed_workload(run->workload), "workload");
          !found.empty())
        return "speeds compare only for one model, length and kind of fine-tuning, and these differ in " +
               describe(found);
      if (const auto found = setup_differences(*side->front(), *run); !found.empty())
        return fmt::format("the runs of one side must be repeats, but {} and {} differ in {}",
                           side->front()->log.name, run->log.name, describe(found));
    }
  }
  return "";
}

std::vector<MeasuredRate> rates_of(const Runs& runs, double MeasuredRates::* rate) {
  std::vector<MeasuredRate> rates;
  for (const RunFile* run : runs) rates.push_back({*run->rates.*rate, run->rates->noise});
  return rates;
}

bool is_tuned(const RunFile& run) {
  const Json variables = run.environment.value("variables", Json());
  return run.execution.value("tune", Json()) == true ||
         (variables.is_object() && variables.value("PYTORCH_TUNABLEOP_ENABLED", Json()) == "1");
}

/// Each operation's share of its profiled step, times the measured seconds a token, so that the parts add up
/// to the measured gap whatever the batches are.
void explain_gap(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  constexpr size_t kMostNamed = 4;
  std::map<std::string, double> by_name;
  for (const auto& [run, sign] : {std::pair(&reference, -1), {&candidate, 1}}) {
    double step_s = 0;
    for (const auto& [name, seconds] : run->operation_seconds) step_s += seconds;
    if (!(step_s > 0)) return;
    for (const auto& [name, seconds] : run->operation_seconds)
      by_name[name] += sign * seconds / step_s * reference.rates->tokens_per_s / run->rates->tokens_per_s;
  }
  std::vector<std::pair<std::string, double>> gaps(by_name.begin(), by_name.end());
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& gap) { return std::abs(gap.second); });
  std::vector<std::string> named;
  for (const auto& [name, gap] : gaps) {
    comparison.figures["gap_by_operation"].push_back({{"name", name}, {"share_of_reference_time", gap}});
    if (named.size() < kMostNamed)
      named.push_back(fmt::format("{}{}{}", name, gap < 0 ? " saves " : " adds ", percent(std::abs(gap), 1)));
  }
  comparison.checks.push_back(
      {"Operations", Outcome::pass, "of the reference's time, the candidate's " + join(named)});
}

}  // namespace

void judge_speed(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                 Comparison& comparison) {
  comparison.refusal = speed_refusal(references, candidates);
  if (!comparison.refusal.empty()) return;
  const RunFile& reference = *references.front();
  const RunFile& candidate = *candidates.front();
  if (is_tuned(reference) != is_tuned(candidate)) {
    comparison.warn(
        fmt::format("only {} had its GEMMs tuned (--tune), so the ratio is not that of the devices alone",
                    (is_tuned(reference) ? reference : candidate).log.name));
  }
  const std::vector<MeasuredRate> first = rates_of(references, &MeasuredRates::tokens_per_s);
  const std::vector<MeasuredRate> second = rates_of(candidates, &MeasuredRates::tokens_per_s);
  const MeasuredRate ratio = rate_ratio(first, second);
  const bool has_repeats = first.size() + second.size() > 2;
  comparison.figures = {
      {"speed_ratio", ratio.rate},
      {"speed_ratio_interval", nullptr},
      {"samples_per_sec_ratio", rate_ratio(rates_of(references, &MeasuredRates::samples_per_s),
                                           rates_of(candidates, &MeasuredRates::samples_per_s))
                                    .rate},
      {"reference_tokens_per_sec_per_accelerator", pooled_rate(first).rate},
      {"candidate_tokens_per_sec_per_accelerator", pooled_rate(second).rate},
      {"max_slowdown", or_null(settings.max_slowdown)},
  };
  std::string spread = "one timed step: no interval";
  if (ratio.noise) {
    const auto [low, high] = ratio.noise->interval_around(ratio.rate);
    comparison.figures["speed_ratio_interval"] = {{"low", low}, {"high", high}, {"confidence", kConfidence}};
    spread = fmt::format("{} interval {} to {}{}", percent(kConfidence, 0), fixed(low, 3), fixed(high, 3),
                         has_repeats ? ", with the noise between runs" : ", from the noise within each run");
  }
  const std::vector<Difference> setups = setup_differences(reference, candidate);
  comparison.add(
      {"Speed ratio", Outcome::pass,
       fmt::format("{}x ({}): {} against {} tokens/s per accelerator{}{}", fixed(ratio.rate, 3), spread,
                   human_rate(pooled_rate(first).rate), human_rate(pooled_rate(second).rate),
                   setups.empty() ? "" : "; they differ in ", describe(setups))});
  if (!has_repeats) explain_gap(reference, candidate, comparison);
  comparison.add(check_slowdown(ratio, std::min(first.size(), second.size()), settings.max_slowdown));
}

}  // namespace accelbench
