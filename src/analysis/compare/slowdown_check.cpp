#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string change_text(double ratio) {
  return gap_text(std::abs(1 - ratio)) + (ratio < 1 ? " slower" : " faster");
}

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

Check check_slowdown(const MeasuredRate& ratio, size_t runs, std::optional<double> limit, bool are_ours) {
  const std::string name = kSlowdownCheck;
  if (!limit) return {name, Outcome::skipped, "no --max-slowdown was given"};
  const std::string found = "the candidate is " + change_text(ratio.rate);
  const std::string allowed = fmt::format("; the limit is {} slower", gap_text(*limit));
  if (!ratio.noise)
    return {name, Outcome::inconclusive,
            fmt::format("{}, but one {} shows no noise{}. To settle it, {}", found,
                        are_ours ? "timed step" : "figure", allowed,
                        are_ours ? "time more --steps"
                                 : "give several runs as --baseline FILE... --candidate FILE...")};
  const auto [low, high] = ratio.noise->interval_around(ratio.rate);
  const std::string detail =
      fmt::format("{} (from {} to {}){}", found, change_text(low), change_text(high), allowed);
  // The allowance keeps a slowdown of exactly the limit from failing by rounding.
  const double least_ratio = 1 - *limit - 1e-12;
  if (low >= least_ratio) return {name, Outcome::pass, detail};
  if (high < least_ratio) return {name, Outcome::fail, detail};
  return {
      name, Outcome::inconclusive,
      fmt::format("{}, which is within the noise. To settle it, {}", detail,
                  what_would_settle(ratio.rate, high, least_ratio, runs, are_ours ? "--steps" : "steps"))};
}

}  // namespace accelbench
