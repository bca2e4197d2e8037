// Summaries of measurements. Every function needs at least one value.
#pragma once

#include <optional>
#include <span>

namespace accelbench {

inline constexpr double kConfidence = 0.95;

struct Interval {
  double low;
  double high;
};

double mean(std::span<const double> values);
/// Interpolates linearly, as NumPy does. `fraction` is from 0 to 1.
double percentile(std::span<const double> values, double fraction);
double median(std::span<const double> values);

/// Student's interval for positive rates, taken on their logarithms and widened if need be to hold their
/// median. Nothing for a single value.
std::optional<Interval> rate_interval(std::span<const double> rates);

/// Welch's interval for the mean of `b` less the mean of `a`. Nothing unless each has two values.
std::optional<Interval> difference_interval(std::span<const double> a, std::span<const double> b,
                                            double confidence);

/// The same, for values that belong together in pairs.
std::optional<Interval> paired_interval(std::span<const double> a, std::span<const double> b,
                                        double confidence);

/// Welch's for the ratio of positive rates, b over a, widened if need be to hold the ratio of their medians.
std::optional<Interval> ratio_interval(std::span<const double> a, std::span<const double> b);

}  // namespace accelbench
