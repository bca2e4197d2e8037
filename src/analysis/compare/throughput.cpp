// How much faster or slower one run is than another.
#include <algorithm>

#include "analysis/compare/methods.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::Counted;
using recorded::Purpose;
using Rates = std::vector<MeasuredRate>;

std::string unlike_workloads(const Runs& references, const Runs& candidates) {
  for (const Runs* side : {&references, &candidates}) {
    for (const RunFile* run : *side) {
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

Rates rates_of(const Runs& runs, Counted what) {
  Rates rates;
  rates.reserve(runs.size());
  for (const RunFile* run : runs)
    rates.push_back({run->result.throughput->rate(what), run->result.throughput->noise(what)});
  return rates;
}

bool is_tuned(const RunFile& run) {
  return run.result.execution.is_on("tune") ||
         run.result.environment.text("variables.PYTORCH_TUNABLEOP_ENABLED") == "1";
}

/// `unit` follows the two rates. `no_noise` says why there would be no interval.
MeasuredRate add_ratio(const Rates& first, const Rates& second, const std::string& unit, const char* no_noise,
                       Comparison& comparison) {
  const MeasuredRate ratio = rate_ratio(first, second);
  comparison.speed_ratio = {ratio.rate};
  comparison.figures.update({{"speed_ratio", ratio.rate}, {"speed_ratio_interval", nullptr}});
  std::string spread = fmt::format("{}: no interval", no_noise);
  if (ratio.noise) {
    const auto [low, high] =
        comparison.speed_ratio->interval.emplace(ratio.noise->interval_around(ratio.rate));
    comparison.figures["speed_ratio_interval"] = {{"low", low}, {"high", high}, {"confidence", kConfidence}};
    spread = fmt::format("{} interval {} to {}{}", percent(kConfidence, 0), fixed(low, 3), fixed(high, 3),
                         first.size() + second.size() > 2 ? ", with the noise between runs"
                                                          : ", from the noise within each run");
  }
  comparison.add(
      {"Speed ratio", Outcome::pass,
       fmt::format("{}x ({}): {} against {} {}", fixed(ratio.rate, 3), spread,
                   human_rate(pooled_rate(first).rate), human_rate(pooled_rate(second).rate), unit)});
  return ratio;
}

Rates logged_rates(const Runs& runs, const SpeedMeasure* measure) {
  Rates rates;
  for (const RunFile* run : runs) {
    const auto found = std::ranges::find(run->log.speeds, measure, &LoggedSpeed::measure);
    if (found != run->log.speeds.end()) rates.push_back(found->rate);
  }
  return rates;
}

/// The best of the first run's measures that all the runs have.
const SpeedMeasure* shared_measure(const Runs& runs) {
  for (const LoggedSpeed& speed : runs.front()->log.speeds) {
    if (logged_rates(runs, speed.measure).size() == runs.size()) return speed.measure;
  }
  return nullptr;
}

std::string unlike_measures(const Runs& runs) {
  const auto measure_of = [](const RunFile* run) {
    return run->is_ours() ? "accelbench's own timing" : std::string(run->log.speeds.front().measure->name);
  };
  const RunFile* other = *std::ranges::find_if(
      runs, [&](const RunFile* run) { return measure_of(run) != measure_of(runs.front()); });
  return fmt::format("the speeds are not measured alike: {} has {}, and {} has {}", runs.front()->log.name,
                     measure_of(runs.front()), other->log.name, measure_of(other));
}

MeasuredRate add_logged_ratio(const Runs& references, const Runs& candidates, const SpeedMeasure& measure,
                              Comparison& comparison) {
  const Rates first = logged_rates(references, &measure);
  const Rates second = logged_rates(candidates, &measure);
  comparison.figures["logged_speed"] = {{"measure", measure.name},
                                        {"unit", measure.unit()},
                                        {"reference", pooled_rate(first).rate},
                                        {"candidate", pooled_rate(second).rate}};
  return add_ratio(
      first, second,
      fmt::format("{}, by {}{}", measure.unit(), measure.name,
                  measure.is_of_whole_run ? ", which includes warm-up, evaluations and saves" : ""),
      "one figure a run", comparison);
}

MeasuredRate add_measured_ratio(const Runs& references, const Runs& candidates, Comparison& comparison) {
  const RunFile& reference = *references.front();
  const RunFile& candidate = *candidates.front();
  if (is_tuned(reference) != is_tuned(candidate)) {
    comparison.warn(
        fmt::format("only {} had its GEMMs tuned (--tune), so the ratio is not that of the devices alone",
                    (is_tuned(reference) ? reference : candidate).log.name));
  }
  const Rates first = rates_of(references, Counted::tokens);
  const Rates second = rates_of(candidates, Counted::tokens);
  const std::vector<Difference> setups = differences(reference.result, candidate.result, Purpose::repeat);
  const MeasuredRate ratio =
      add_ratio(first, second,
                fmt::format("tokens/s per accelerator{}{}", setups.empty() ? "" : "; they differ in ",
                            describe(setups)),
                "one timed step", comparison);
  comparison.figures.update({
      {"samples_per_sec_ratio",
       rate_ratio(rates_of(references, Counted::samples), rates_of(candidates, Counted::samples)).rate},
      {"reference_tokens_per_sec_per_accelerator", pooled_rate(first).rate},
      {"candidate_tokens_per_sec_per_accelerator", pooled_rate(second).rate},
  });
  if (first.size() + second.size() == 2) explain_gap(reference, candidate, comparison);
  return ratio;
}

}  // namespace

std::string judge_speed(const Runs& references, const Runs& candidates, std::optional<double> max_slowdown,
                        Comparison& comparison) {
  const Runs runs = joined(references, candidates);
  for (const RunFile* run : runs) {
    if (const std::string refusal = run->speed_refusal(); !refusal.empty())
      return fmt::format("{}: {}", run->log.name, refusal);
  }
  const bool are_ours = std::ranges::all_of(runs, &RunFile::is_ours);
  const SpeedMeasure* measure = shared_measure(runs);
  if (!are_ours && measure == nullptr) return unlike_measures(runs);
  if (std::string refusal = are_ours ? unlike_workloads(references, candidates) : ""; !refusal.empty())
    return refusal;
  const MeasuredRate ratio = are_ours ? add_measured_ratio(references, candidates, comparison)
                                      : add_logged_ratio(references, candidates, *measure, comparison);
  comparison.figures["max_slowdown"] = or_null(max_slowdown);
  if (max_slowdown || comparison.kind == "throughput")
    comparison.add(
        check_slowdown(ratio, std::min(references.size(), candidates.size()), max_slowdown, are_ours));
  return "";
}

}  // namespace accelbench
