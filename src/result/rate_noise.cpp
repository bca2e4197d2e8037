#include "result/rate_noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace accelbench {
namespace {

/// Welch's degrees of freedom.
RateNoise sum_of(const RateNoise& a, const RateNoise& b) {
  const double variance = a.variance + b.variance;
  if (variance == 0) return a;
  return {variance, 1 / (std::pow(a.variance / variance, 2) / a.freedom +
                         std::pow(b.variance / variance, 2) / b.freedom)};
}

}  // namespace

Interval RateNoise::interval_around(double rate) const {
  // The bound keeps both ends finite and above zero.
  const double reach = std::min(student_interval(0, variance, freedom, kConfidence).high, 50.0);
  return {rate / std::exp(reach), rate * std::exp(reach)};
}

std::optional<RateNoise> step_noise(std::span<const double> step_seconds, double cpu_wait_share) {
  constexpr size_t kWaves = 4;
  // The median of a few replicates varies more than their mean does: 1.35 times for three, at most pi / 2.
  constexpr double kMedianVariance = std::numbers::pi / 2;
  if (step_seconds.size() < 2) return std::nullopt;
  const auto steps = static_cast<double>(step_seconds.size());
  const double usual = mean(step_seconds);
  const size_t waves = std::min(kWaves, step_seconds.size() - 1);
  // The slowest cosine components vary as the mean does, however neighbouring steps are correlated.
  double squares = 0;
  for (size_t wave = 1; wave <= waves; ++wave) {
    double sum = 0;
    for (size_t step = 0; step < step_seconds.size(); ++step) {
      sum += (step_seconds[step] / usual - 1) * std::cos(std::numbers::pi * static_cast<double>(wave) *
                                                         (static_cast<double>(step) + 0.5) / steps);
    }
    squares += 2 * std::pow(sum / steps, 2);
  }
  // Other work may slow a whole run evenly, and be gone in the next. It shows as waits for a core, and as
  // slow steps that pull the mean above the median. All of that time may come or go, so it is two deviations.
  const double disturbance = std::max(std::log1p(cpu_wait_share), std::log(usual / median(step_seconds)));
  const double variance =
      kMedianVariance * squares / static_cast<double>(waves) + std::pow(disturbance / 2, 2);
  if (!std::isfinite(variance)) return std::nullopt;
  return RateNoise{variance, static_cast<double>(waves)};
}

MeasuredRate pooled_rate(std::span<const MeasuredRate> runs) {
  if (runs.size() == 1) return runs.front();
  const auto count = static_cast<double>(runs.size());
  std::vector<double> logs;
  RateNoise within{0, 1};
  for (const MeasuredRate& run : runs) {
    logs.push_back(std::log(run.rate));
    if (run.noise) within = sum_of(within, {run.noise->variance / (count * count), run.noise->freedom});
  }
  // A few runs may happen to agree more closely than their own steps allow.
  const RateNoise between{variance_of_mean(logs), count - 1};
  return {std::exp(mean(logs)), between.variance >= within.variance ? between : within};
}

double chance_deviation(RateNoise between, std::span<const MeasuredRate> runs) {
  constexpr size_t kEnoughRuns = 8;
  std::vector<double> own;
  for (const MeasuredRate& run : runs) {
    if (run.noise) own.push_back(run.noise->variance);
  }
  if (runs.size() < kEnoughRuns && !own.empty())
    between = {std::max(between.variance, median(own)), between.freedom + 4};
  const double confidence = 1 - 2 * 0.01 / static_cast<double>(runs.size());
  return student_interval(0, between.variance, std::max(between.freedom, 1.0), confidence).high;
}

MeasuredRate rate_ratio(std::span<const MeasuredRate> a, std::span<const MeasuredRate> b) {
  const MeasuredRate first = pooled_rate(a);
  const MeasuredRate second = pooled_rate(b);
  MeasuredRate ratio{second.rate / first.rate, std::nullopt};
  if (!first.noise || !second.noise) return ratio;
  ratio.noise = sum_of(*first.noise, *second.noise);
  if ((a.size() == 1) == (b.size() == 1)) return ratio;
  // A single run varies from run to run as those of the other side do.
  const RateNoise& of_several = *(a.size() == 1 ? second : first).noise;
  const double predicted = of_several.variance * static_cast<double>(a.size() + b.size());
  if (predicted > ratio.noise->variance) ratio.noise = {predicted, of_several.freedom};
  return ratio;
}

}  // namespace accelbench
