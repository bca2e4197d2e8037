// How much faster or slower one run is than another.
#include <algorithm>

#include "analysis/compare/comparison.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

Json fields_of(const Json& workload, std::initializer_list<const char*> keys) {
  const Json defining = defining_fields(workload);
  Json chosen = Json::object();
  for (const char* key : keys) chosen[key] = defining.value(key, Json());
  return chosen;
}

std::string speed_refusal(const RunFile& reference, const RunFile& candidate) {
  for (const RunFile* run : {&reference, &candidate}) {
    if (!run->rates) return run->log.name + ": throughput is null";
  }
  const auto found = differences(fields_of(reference.workload, {"model", "seq_len", "lora"}),
                                 fields_of(candidate.workload, {"model", "seq_len", "lora"}), "workload");
  return found.empty()
             ? ""
             : "speeds compare only for one model, length and kind of fine-tuning, and these differ in " +
                   describe(found);
}

/// The allowed differences that bear most on speed.
std::vector<Difference> setup_differences(const RunFile& reference, const RunFile& candidate) {
  auto found = differences(fields_of(reference.workload, {"global_batch", "data"}),
                           fields_of(candidate.workload, {"global_batch", "data"}), "workload");
  for (const char* key : {"precision", "kernels", "batch_size", "recompute", "ranks", "parallel"}) {
    const auto in_key =
        differences(reference.execution.value(key, Json()), candidate.execution.value(key, Json()), key);
    found.insert(found.end(), in_key.begin(), in_key.end());
  }
  return found;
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
      named.push_back(concat(name, gap < 0 ? " saves " : " adds ", percent(std::abs(gap), 1)));
  }
  comparison.checks.push_back(
      {"Operations", Outcome::pass, concat("of the reference's time, the candidate's ", join(named))});
}

Check check_slowdown(double ratio, const std::optional<Interval>& interval, std::optional<double> most,
                     Comparison& comparison) {
  const std::string name = "Slowdown";
  if (!most) return {name, Outcome::skipped, "no --max-slowdown was given"};
  const double least_ratio = 1 - *most;
  if (!interval || (interval->low < least_ratio && least_ratio <= interval->high)) {
    comparison.warn("noise could account for this verdict; time more --replicates or --steps");
  }
  // The allowance keeps a slowdown of exactly the limit from failing by rounding.
  return {name, ratio >= least_ratio - 1e-12 ? Outcome::pass : Outcome::fail,
          concat("the candidate is ", gap_text(std::abs(1 - ratio)), ratio < 1 ? " slower" : " faster",
                 "; the limit is ", gap_text(*most), " slower")};
}

}  // namespace

Comparison compare_throughput(const RunFile& reference, const RunFile& candidate,
                              const CompareSettings& settings) {
  Comparison comparison{
      .kind = "throughput", .reference = {reference.label()}, .candidate = {candidate.label()}};
  note_setups(reference, candidate, comparison);
  if (!check_soundness({&reference, &candidate}, comparison)) return comparison;
  comparison.refusal = speed_refusal(reference, candidate);
  if (!comparison.refusal.empty()) return comparison;

  if (is_tuned(reference) != is_tuned(candidate)) {
    comparison.warn(concat("only ", (is_tuned(reference) ? reference : candidate).log.name,
                           " had its GEMMs tuned (--tune), so the ratio is not that of the devices alone"));
  }
  const MeasuredRates& first = *reference.rates;
  const MeasuredRates& second = *candidate.rates;
  const double ratio = second.tokens_per_s / first.tokens_per_s;
  const std::optional<Interval> interval =
      ratio_interval(first.replicate_tokens_per_s, second.replicate_tokens_per_s);
  const std::vector<Difference> setups = setup_differences(reference, candidate);
  comparison.figures = {
      {"speed_ratio", ratio},
      {"speed_ratio_interval",
       interval ? Json{{"low", interval->low}, {"high", interval->high}, {"confidence", kConfidence}}
                : Json()},
      {"samples_per_sec_ratio", second.samples_per_s / first.samples_per_s},
      {"reference_tokens_per_sec_per_accelerator", first.tokens_per_s},
      {"candidate_tokens_per_sec_per_accelerator", second.tokens_per_s},
      {"max_slowdown", or_null(settings.max_slowdown)},
  };
  const std::string spread = interval ? concat(percent(kConfidence, 0), " interval ", fixed(interval->low, 3),
                                               " to ", fixed(interval->high, 3))
                                      : "one replicate: no interval";
  comparison.checks.push_back(
      {"Speed ratio", Outcome::pass,
       concat(fixed(ratio, 3), "x (", spread, "): ", human_rate(first.tokens_per_s), " against ",
              human_rate(second.tokens_per_s), " tokens/s per accelerator",
              setups.empty() ? "" : "; they differ in ", describe(setups))});
  explain_gap(reference, candidate, comparison);
  comparison.checks.push_back(check_slowdown(ratio, interval, settings.max_slowdown, comparison));
  return comparison;
}

}  // namespace accelbench
