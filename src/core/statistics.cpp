#include "core/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace accelbench {
namespace {

double count_of(std::span<const double> values) { return static_cast<double>(values.size()); }

double variance_of_mean(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares / (count_of(values) - 1) / count_of(values);
}

Interval student_interval(double centre, double variance, double freedom, double confidence) {
  if (variance == 0) return {centre, centre};
  const double t = boost::math::quantile(boost::math::students_t(freedom), (1 + confidence) / 2);
  return {centre - t * std::sqrt(variance), centre + t * std::sqrt(variance)};
}

std::vector<double> logarithms(std::span<const double> values) {
  std::vector<double> logs;
  for (const double value : values) logs.push_back(std::log(value));
  return logs;
}

Interval exponential_holding(Interval logs, double estimate) {
  return {std::min(std::exp(logs.low), estimate), std::max(std::exp(logs.high), estimate)};
}

}  // namespace

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / count_of(values);
}

double percentile(std::span<const double> values, double fraction) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const double rank = fraction * (count_of(values) - 1);
  const auto below = static_cast<size_t>(rank);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], rank - std::floor(rank));
}

double median(std::span<const double> values) { return percentile(values, 0.5); }

std::optional<Interval> rate_interval(std::span<const double> rates) {
  if (rates.size() < 2) return std::nullopt;
  const std::vector<double> logs = logarithms(rates);
  const Interval interval =
      student_interval(mean(logs), variance_of_mean(logs), count_of(logs) - 1, kConfidence);
  return exponential_holding(interval, median(rates));
}

std::optional<Interval> difference_interval(std::span<const double> a, std::span<const double> b,
                                            double confidence) {
  if (a.size() < 2 || b.size() < 2) return std::nullopt;
  const double variance = variance_of_mean(a) + variance_of_mean(b);
  const double share = variance_of_mean(a) / variance;
  const double freedom =
      1 / (share * share / (count_of(a) - 1) + (1 - share) * (1 - share) / (count_of(b) - 1));
  return student_interval(mean(b) - mean(a), variance, freedom, confidence);
}

std::optional<Interval> paired_interval(std::span<const double> a, std::span<const double> b,
                                        double confidence) {
  if (a.size() < 2) return std::nullopt;
  std::vector<double> gaps(a.size());
  std::ranges::transform(b, a, gaps.begin(), std::minus());
  return student_interval(mean(gaps), variance_of_mean(gaps), count_of(gaps) - 1, confidence);
}

std::optional<Interval> ratio_interval(std::span<const double> a, std::span<const double> b) {
  const std::optional<Interval> logs = difference_interval(logarithms(a), logarithms(b), kConfidence);
  if (!logs) return std::nullopt;
  return exponential_holding(*logs, median(b) / median(a));
}

}  // namespace accelbench
