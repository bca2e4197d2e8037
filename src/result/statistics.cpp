#include "result/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace accelbench {
namespace {

double count_of(std::span<const double> values) { return static_cast<double>(values.size()); }

}  // namespace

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

}  // namespace accelbench
