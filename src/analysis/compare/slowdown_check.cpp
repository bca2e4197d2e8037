#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string change_text(double ratio) {
  return gap_text(std::abs(1 - ratio)) + (ratio < 1 ? " slower" : " faster");
}

/// The allowance keeps a slowdown of exactly the limit from failing by rounding.
double least_ratio_for(double limit) { return 1 - limit - 1e-12; }

/// An interval narrows with the root of the number of runs, and must leave the limit on one side.
std::string what_would_settle(double ratio, double high, double least_ratio, size_t runs, const char* steps) {
  constexpr double kMostRuns = 50;
  const double needed = std::ceil(static_cast<double>(runs) *
                                  std::pow(std::log(high / ratio) / std::log(ratio / least_ratio), 2));
  const std::string sets = " runs on each side, as --baseline FILE... --candidate FILE...";
  return needed <= kMostRuns
             ? fmt::format("time more {}, or give about {:g}{}", steps, std::max(needed, 3.0), sets)
             : fmt::format("time far more {} on a quieter machine, or give over {:g}{}", steps, kMostRuns,
                           sets);
}

}  // namespace

Check judge_slowdown(const MeasuredRate& ratio, double limit) {
  const auto [low, high] = ratio.noise->interval_around(ratio.rate);
  const std::string detail =
      fmt::format("the candidate is {} (from {} to {}); the limit is {} slower", change_text(ratio.rate),
                  change_text(low), change_text(high), gap_text(limit));
  if (low >= least_ratio_for(limit)) return {kSlowdownCheck, Outcome::pass, detail};
  if (high < least_ratio_for(limit)) return {kSlowdownCheck, Outcome::fail, detail};
  return {kSlowdownCheck, Outcome::inconclusive, detail + ", which is within the noise"};
}

Check check_slowdown(const MeasuredRate& ratio, size_t runs, std::optional<double> limit, bool are_ours) {
  if (!limit) return {kSlowdownCheck, Outcome::skipped, "no --max-slowdown was given"};
  if (!ratio.noise)
    return {
        kSlowdownCheck, Outcome::inconclusive,
        fmt::format(
            "the candidate is {}, but one {} shows no noise; the limit is {} slower. To settle it, {}",
            change_text(ratio.rate), are_ours ? "timed step" : "figure", gap_text(*limit),
            are_ours ? "time more --steps" : "give several runs as --baseline FILE... --candidate FILE...")};
  Check check = judge_slowdown(ratio, *limit);
  if (check.outcome == Outcome::inconclusive)
    check.detail +=
        ". To settle it, " + what_would_settle(ratio.rate, ratio.noise->interval_around(ratio.rate).high,
                                               least_ratio_for(*limit), runs, are_ours ? "--steps" : "steps");
  return check;
}

}  // namespace accelbench
