// How much faster or slower one run is than another.
#include <algorithm>
#include <cmath>

#include "analysis/compare/methods.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::Counted;
using recorded::Purpose;

std::string speed_refusal(const Runs& references, const Runs& candidates) {
  for (const Runs* side : {&references, &candidates}) {
    for (const RunFile* run : *side) {
      if (const std::string refusal = run->result.speed_refusal(); !refusal.empty())
        return fmt::format("{}: {}", run->log.name, refusal);
      if (const auto found = differences(references.front()->result, run->result, Purpose::speed, "workload");
          !found.empty())
        return "speeds compare only for one model, sequence length and kind of fine-tuning, and these differ "
               "in " +
               describe(found);
      if (const auto found = differences(side->front()->result, run->result, Purpose::repeat); !found.empty())
        return fmt::format("the runs of one side must be repeats, but {} and {} differ in {}",
                           side->front()->log.name, run->log.name, describe(found));
    }
  }
  return "";
}

std::vector<MeasuredRate> rates_of(const Runs& runs, Counted what) {
  std::vector<MeasuredRate> rates;
  rates.reserve(runs.size());
  for (const RunFile* run : runs)
    rates.push_back({run->result.throughput->rate(what), run->result.throughput->noise()});
  return rates;
}

bool is_tuned(const RunFile& run) {
  return run.result.execution.is_on("tune") ||
         run.result.environment.text("variables.PYTORCH_TUNABLEOP_ENABLED") == "1";
}

/// Each operation's share of its profiled step, times the measured seconds a token, so that the parts add up
/// to the measured gap whatever the batches are.
void explain_gap(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  constexpr size_t kMostNamed = 4;
  std::map<std::string, double> by_name;
  for (const auto& [run, sign] : {std::pair(&reference, -1), {&candidate, 1}}) {
    if (!run->result.profile) return;
    const auto& operations = run->result.profile->operations;
    double step_s = 0;
    for (const auto& operation : operations) step_s += operation.seconds;
    if (!(step_s > 0)) return;
    const double slowness = reference.result.throughput->tokens_per_s / run->result.throughput->tokens_per_s;
    for (const auto& operation : operations)
      by_name[operation.name] += sign * operation.seconds / step_s * slowness;
  }
  std::vector<std::pair<std::string, double>> gaps(by_name.begin(), by_name.end());
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& gap) { return std::abs(gap.second); });
  std::vector<std::string> named;
  for (const auto& [name, gap] : gaps) {
    comparison.figures["gap_by_operation"].push_back({{"name", name}, {"share_of_reference_time", gap}});
    if (named.size() < kMostNamed)
      named.push_back(fmt::format("{} {} {}", name, gap < 0 ? "saves" : "adds", percent(std::abs(gap), 1)));
  }
  comparison.checks.push_back(
      {"Operations", Outcome::pass, "of the reference's time, the candidate's " + join(named)});
}

}  // namespace

std::string judge_speed(const Runs& references, const Runs& candidates, std::optional<double> max_slowdown,
                        Comparison& comparison) {
  if (std::string refusal = speed_refusal(references, candidates); !refusal.empty()) return refusal;
  const RunFile& reference = *references.front();
  const RunFile& candidate = *candidates.front();
  if (is_tuned(reference) != is_tuned(candidate)) {
    comparison.warn(
        fmt::format("only {} had its GEMMs tuned (--tune), so the ratio is not that of the devices alone",
                    (is_tuned(reference) ? reference : candidate).log.name));
  }
  const std::vector<MeasuredRate> first = rates_of(references, Counted::tokens);
  const std::vector<MeasuredRate> second = rates_of(candidates, Counted::tokens);
  const MeasuredRate ratio = rate_ratio(first, second);
  const bool has_repeats = first.size() + second.size() > 2;
  comparison.speed_ratio = {ratio.rate};
  comparison.figures.update({
      {"speed_ratio", ratio.rate},
      {"speed_ratio_interval", nullptr},
      {"samples_per_sec_ratio",
       rate_ratio(rates_of(references, Counted::samples), rates_of(candidates, Counted::samples)).rate},
      {"reference_tokens_per_sec_per_accelerator", pooled_rate(first).rate},
      {"candidate_tokens_per_sec_per_accelerator", pooled_rate(second).rate},
      {"max_slowdown", or_null(max_slowdown)},
  });
  std::string spread = "one timed step: no interval";
  if (ratio.noise) {
    const auto [low, high] =
        comparison.speed_ratio->interval.emplace(ratio.noise->interval_around(ratio.rate));
    comparison.figures["speed_ratio_interval"] = {{"low", low}, {"high", high}, {"confidence", kConfidence}};
    spread = fmt::format("{} interval {} to {}{}", percent(kConfidence, 0), fixed(low, 3), fixed(high, 3),
                         has_repeats ? ", with the noise between runs" : ", from the noise within each run");
  }
  const std::vector<Difference> setups = differences(reference.result, candidate.result, Purpose::repeat);
  comparison.add(
      {"Speed ratio", Outcome::pass,
       fmt::format("{}x ({}): {} against {} tokens/s per accelerator{}{}", fixed(ratio.rate, 3), spread,
                   human_rate(pooled_rate(first).rate), human_rate(pooled_rate(second).rate),
                   setups.empty() ? "" : "; they differ in ", describe(setups))});
  if (!has_repeats) explain_gap(reference, candidate, comparison);
  if (max_slowdown || comparison.kind == "throughput")
    comparison.add(check_slowdown(ratio, std::min(first.size(), second.size()), max_slowdown));
  return "";
}

}  // namespace accelbench
