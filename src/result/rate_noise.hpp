// How well a speed is known. docs/methodology.md gives the method.
#pragma once

#include <optional>
#include <span>

#include "result/statistics.hpp"

namespace accelbench {

/// The variance of a rate's logarithm, and the degrees of freedom with which it is known.
struct RateNoise {
  double variance;
  double freedom;

  /// Centred on `rate`, in the logarithm.
  Interval interval_around(double rate) const;
};

/// The noise of the median replicate's rate, from the times of the steps in order. `cpu_wait_share` is
/// the time that the run waited for a core, for each second. Nothing for a single step.
std::optional<RateNoise> step_noise(std::span<const double> step_seconds, double cpu_wait_share);

struct MeasuredRate {
  double rate;
  std::optional<RateNoise> noise;
};

/// The geometric mean of the runs' rates. Between several runs, their spread counts as noise.
MeasuredRate pooled_rate(std::span<const MeasuredRate> runs);

/// How far, in the logarithm, one of `runs` may lie from the others by chance, with 99% confidence for all of
/// them together. `between` is the noise from run to run. A few runs show little of it, so then their own
/// counts too.
double chance_deviation(RateNoise between, std::span<const MeasuredRate> runs);

/// The rate of the runs `b` over that of the runs `a`.
MeasuredRate rate_ratio(std::span<const MeasuredRate> a, std::span<const MeasuredRate> b);

}  // namespace accelbench
