#include "result/rate_noise.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace accelbench {
namespace {

/// Runs of 3 replicates of 50 steps, whose times follow an autoregression about a true rate of 1.
class SimulatedRuns {
 public:
  SimulatedRuns(double correlation, double between_runs)
      : correlation_(correlation), between_runs_(between_runs) {}

  MeasuredRate next() {
    const double level = std::exp(between_runs_ * normal());
    std::vector<double> seconds;
    for (double state = normal(); seconds.size() < 150;) {
      state = correlation_ * state + std::sqrt(1 - correlation_ * correlation_) * normal();
      seconds.push_back(level * (1 + 0.05 * state));
    }
    std::vector<double> rates;
    for (size_t first = 0; first < 150; first += 50)
      rates.push_back(1 / mean(std::span(seconds).subspan(first, 50)));
    return {median(rates), step_noise(seconds, 0)};
  }

  std::vector<MeasuredRate> next(size_t count) {
    std::vector<MeasuredRate> runs(count);
    for (MeasuredRate& run : runs) run = next();
    return runs;
  }

 private:
  /// By Box and Muller, since the standard distributions differ between libraries.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  double uniform() { return (static_cast<double>(bits_()) + 0.5) / 0x1p32; }

  double correlation_;
  double between_runs_;
  std::mt19937 bits_{1};
};

template <typename Measure>
double coverage_of_one(Measure measure) {
  constexpr int kTrials = 1000;
  int held = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const MeasuredRate found = measure();
    const Interval interval = found.noise.value().interval_around(found.rate);
    held += interval.low <= 1 && 1 <= interval.high ? 1 : 0;
  }
  return static_cast<double>(held) / kTrials;
}

// A thousand trials know a coverage of 95% to within 1.4%.
TEST(RateNoise, TheIntervalCoversTheTrueRateAndNoMoreWithCorrelatedSteps) {
  for (const double correlation : {0.0, 0.5, 0.8, 0.9}) {
    SimulatedRuns runs(correlation, 0);
    for (const double coverage : {coverage_of_one([&] { return runs.next(); }),
                                  coverage_of_one([&] { return rate_ratio(runs.next(1), runs.next(1)); })}) {
      EXPECT_GT(coverage, 0.936) << correlation;
      EXPECT_LT(coverage, 0.99) << correlation;
    }
  }
}

TEST(RateNoise, SeveralRunsCoverTheNoiseBetweenRuns) {
  SimulatedRuns runs(0.5, 0.1);
  EXPECT_LT(coverage_of_one([&] { return rate_ratio(runs.next(1), runs.next(1)); }), 0.5);
  EXPECT_GT(coverage_of_one([&] { return rate_ratio(runs.next(4), runs.next(4)); }), 0.936);
  EXPECT_GT(coverage_of_one([&] { return rate_ratio(runs.next(5), runs.next(1)); }), 0.936);
}

TEST(RateNoise, ThreeStepsGiveStudentsIntervalWidenedForAMedian) {
  const std::vector seconds{0.99, 1.0, 1.01};
  // Student's t at 97.5% with 2 degrees of freedom, from a printed table.
  const double reach = 4.3027 * 0.01 / std::sqrt(3) * std::sqrt(std::numbers::pi / 2);
  const Interval interval = step_noise(seconds, 0).value().interval_around(200);
  EXPECT_NEAR(interval.low, 200 / std::exp(reach), 1e-3);
  EXPECT_NEAR(interval.high, 200 * std::exp(reach), 1e-3);
  EXPECT_FALSE(step_noise(std::vector{1.0}, 0));
}

TEST(RateNoise, TheIntervalReachesTheRateOfAnUndisturbedRun) {
  std::vector<double> seconds(150, 1.0);
  EXPECT_GT(step_noise(seconds, 0.4).value().interval_around(1).high, 1.4);
  for (size_t step = 0; step < seconds.size(); step += 3) seconds[step] = 4;
  EXPECT_GT(step_noise(seconds, 0).value().interval_around(0.5).high, 1);
}

}  // namespace
}  // namespace accelbench
