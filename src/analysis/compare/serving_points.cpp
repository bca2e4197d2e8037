// The figures of like serving points, side by side.
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/serving_speeds.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using serving::Point;
using serving::Points;
using LatencyOf = serving::Latency Point::*;

/// An interval's own degrees of freedom are already in its width.
RateNoise noise_within(Interval spread) {
  constexpr double kFreedom = 1e6;
  return {std::pow(
              std::log(spread.high / spread.low) / 2 / student_interval(0, 1, kFreedom, kConfidence).high, 2),
          kFreedom};
}

/// Repeats show their noise, so only a lone run takes the assumed one.
std::vector<MeasuredRate> output_rates(const Points& repeats) {
  std::vector<MeasuredRate> rates;
  for (const Point* point : repeats) {
    rates.push_back({point->output_per_device(), std::nullopt});
    if (point->output_interval || repeats.size() == 1) rates.back().noise = noise_within(point->spread());
  }
  return rates;
}

/// The inverse of each median. Empty unless every repeat has one.
std::vector<MeasuredRate> paces(const Points& repeats, LatencyOf latency) {
  std::vector<MeasuredRate> rates;
  for (const Point* point : repeats) {
    if (!((point->*latency).median > 0.0)) return {};
    rates.push_back({1 / *(point->*latency).median, std::nullopt});
  }
  if (rates.size() == 1) rates[0].noise = noise_within(Point().spread());
  return rates;
}

std::optional<double> median_ms(const Points& repeats, LatencyOf latency) {
  const std::vector<MeasuredRate> rates = paces(repeats, latency);
  return rates.empty() ? std::nullopt : std::optional(1 / pooled_rate(rates).rate);
}

/// At a fixed request rate, any server that keeps up makes the same tokens/s, and only its latency shows it
/// slow.
Check check_pace(const ServingPair& pair, double limit) {
  for (const auto& [name, latency] : {std::pair("TPOT", &Point::tpot_ms),
                                      {"ITL", &Point::itl_ms},
                                      {"end-to-end latency", &Point::e2e_ms}}) {
    const std::vector<MeasuredRate> first = paces(*pair.reference, latency);
    const std::vector<MeasuredRate> second = paces(*pair.candidate, latency);
    if (first.empty() || second.empty()) continue;
    Check check = judge_slowdown(rate_ratio(first, second), limit);
    check.detail = fmt::format("by its median {}, {}", name, check.detail);
    return check;
  }
  return {kSlowdownCheck, Outcome::inconclusive,
          "the request rate sets the tokens/s, and the files share no latency"};
}

Json side_json(const Points& repeats) {
  const Point& point = *repeats.front();
  return {{"model", text_or_null(point.model)},
          {"precision", text_or_null(point.precision)},
          {"devices", point.devices},
          {"input_len", or_null(point.input_len)},
          {"output_len", or_null(point.output_len)},
          {"runs", repeats.size()},
          {"output_tokens_per_sec_per_device", pooled_rate(output_rates(repeats)).rate},
          {"median_ttft_ms", or_null(median_ms(repeats, &Point::ttft_ms))},
          {"median_tpot_ms", or_null(median_ms(repeats, &Point::tpot_ms))}};
}

std::string side_by_side(std::optional<double> first, std::optional<double> second) {
  if (!first && !second) return "";
  return fmt::format("{} / {}", first ? human_rate(*first) : "-", second ? human_rate(*second) : "-");
}

}  // namespace

JudgedPair judge_pair(const ServingPair& pair, std::string name, std::optional<double> max_slowdown) {
  const MeasuredRate ratio = rate_ratio(output_rates(*pair.reference), output_rates(*pair.candidate));
  Check check =
      max_slowdown ? judge_slowdown(ratio, *max_slowdown) : check_slowdown(ratio, 1, std::nullopt, false);
  if (max_slowdown && pair.reference->front()->request_rate) {
    if (Check pace = check_pace(pair, *max_slowdown); pace.outcome > check.outcome) check = std::move(pace);
  }
  return {pair, std::move(name), ratio, std::move(check)};
}

void add_serving_points(const std::vector<JudgedPair>& pairs, Comparison& comparison) {
  serving::Grid rows{{"Reference / candidate", "Output tokens/s per device", "Ratio", "Median TTFT ms",
                      "Median TPOT ms", "Slowdown"}};
  for (const auto& [pair, name, ratio, slowdown] : pairs) {
    const Point& point = *pair.reference->front();
    const auto latencies = [&both = pair](LatencyOf latency) {
      return side_by_side(median_ms(*both.reference, latency), median_ms(*both.candidate, latency));
    };
    const std::string outcome = slowdown.outcome == Outcome::fail ? "FAIL" : name_of(slowdown.outcome);
    rows.push_back({name,
                    side_by_side(pooled_rate(output_rates(*pair.reference)).rate,
                                 pooled_rate(output_rates(*pair.candidate)).rate),
                    fixed(ratio.rate, 3) + "x", latencies(&Point::ttft_ms), latencies(&Point::tpot_ms),
                    slowdown.outcome == Outcome::skipped ? "" : outcome});
    comparison.figures["pairs"].push_back(
        {{"name", name},
         {"scenario", name_of(point.scenario)},
         {"depth", or_null(point.depth)},
         {"concurrency", or_null(point.concurrency)},
         {"request_rate", or_null(point.request_rate)},
         {"reference", side_json(*pair.reference)},
         {"candidate", side_json(*pair.candidate)},
         {"speed_ratio", ratio.rate},
         {"speed_ratio_interval", interval_json(ratio.noise->interval_around(ratio.rate))},
         {"outcome", name_of(slowdown.outcome)}});
  }
  comparison.points = serving::without_empty_columns(std::move(rows));
}

}  // namespace accelbench
