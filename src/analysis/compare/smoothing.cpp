#include "analysis/compare/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace accelbench {
namespace {

std::vector<double> moving_means_of(const std::vector<double>& values, size_t window) {
  std::vector<double> means;
  long double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    sum = sum + values[i] - (i >= window ? values[i - window] : 0);
    if (i + 1 >= window) means.push_back(static_cast<double>(sum / window));
  }
  return means;
}

}  // namespace

Curves moving_means(const Curves& curves, size_t window) {
  return curves.transformed(
      {curves.steps.begin(), curves.steps.end() - static_cast<int64_t>(window - 1)},
      [&](const std::vector<double>& values) { return moving_means_of(values, window); });
}

Curves block_medians(const Curves& curves, size_t window) {
  std::vector<size_t> starts;
  std::vector<int64_t> steps;
  for (size_t start = 0; start < curves.steps.size(); start += window)
    steps.push_back(curves.steps[starts.emplace_back(std::min(start, curves.steps.size() - window))]);
  return curves.transformed(steps, [&](std::span<const double> values) {
    std::vector<double> medians(starts.size());
    std::ranges::transform(starts, medians.begin(),
                           [&](size_t start) { return median(values.subspan(start, window)); });
    return medians;
  });
}

std::vector<double> moving_standard_errors(const PairedSeries& pairs, size_t window) {
  std::vector<double> values(pairs.steps.size());
  std::ranges::transform(pairs.candidate, pairs.reference, values.begin(), std::minus());
  const std::vector<double> means = moving_means_of(values, window);
  for (double& value : values) value *= value;
  std::vector<double> errors = moving_means_of(values, window);
  for (size_t i = 0; i < errors.size(); ++i) {
    const double scatter = errors[i] - means[i] * means[i];
    errors[i] = window > 1 && scatter > 0 ? std::sqrt(scatter / static_cast<double>(window - 1)) : 0;
  }
  return errors;
}

}  // namespace accelbench
