// Summaries of measurements. Every function needs at least one value.
#pragma once

#include <optional>
#include <span>

#include "util/json.hpp"

namespace accelbench {

inline constexpr double kConfidence = 0.95;

struct Interval {
  double low;
  double high;
};

inline Json interval_json(const std::optional<Interval>& interval) {
  return interval ? Json{{"low", interval->low}, {"high", interval->high}} : Json();
}

double mean(std::span<const double> values);
/// Interpolates linearly, as NumPy does. `fraction` is from 0 to 1.
double percentile(std::span<const double> values, double fraction);
double median(std::span<const double> values);

/// Needs two values.
double variance_of_mean(std::span<const double> values);
Interval student_interval(double centre, double variance, double freedom, double confidence);

/// Welch's interval for the mean of `b` less the mean of `a`. Nothing unless each has two values.
std::optional<Interval> difference_interval(std::span<const double> a, std::span<const double> b,
                                            double confidence);

/// The same, for values that belong together in pairs.
std::optional<Interval> paired_interval(std::span<const double> a, std::span<const double> b,
                                        double confidence);

}  // namespace accelbench
