#include "result/statistics.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace accelbench {
namespace {

/// The 97.5th percentiles of Student's t, from published tables.
constexpr double kT2 = 4.302653;
constexpr double kT4 = 2.776445;

void expect_interval(const std::optional<Interval>& found, double centre, double reach) {
  EXPECT_NEAR(found.value().low, centre - reach, 1e-5);
  EXPECT_NEAR(found.value().high, centre + reach, 1e-5);
}

TEST(Statistics, PercentilesInterpolateBetweenSortedValues) {
  const std::vector<double> values{40, 10, 30, 20};
  EXPECT_EQ(percentile(values, 0), 10);
  EXPECT_EQ(median(values), 25);
  EXPECT_DOUBLE_EQ(percentile(values, 0.9), 37);
  EXPECT_EQ(percentile(values, 1), 40);
}

TEST(Statistics, WelchsIntervalTakesItsFreedomFromTheNoisySides) {
  const std::vector<double> noisy{1, 2, 3};
  expect_interval(difference_interval(noisy, std::vector<double>{4, 5, 6}, 0.95), 3,
                  kT4 * std::sqrt(2.0 / 3));
  expect_interval(difference_interval(noisy, std::vector<double>{5, 5, 5, 5}, 0.95), 3, kT2 / std::sqrt(3.0));
  EXPECT_FALSE(difference_interval(noisy, std::vector<double>{5}, 0.95));
}

TEST(Statistics, PairingRemovesWhatThePairsShare) {
  const std::vector<double> first{10, 200, 3000};
  expect_interval(paired_interval(first, std::vector<double>{11, 202, 3003}, 0.95), 2, kT2 / std::sqrt(3.0));
  expect_interval(paired_interval(first, first, 0.95), 0, 0);
}

}  // namespace
}  // namespace accelbench
