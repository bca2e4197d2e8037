// The work that is priced: one tuning job, an amount of serving, or a year of both.
#pragma once

#include "result/result.hpp"

namespace accelbench {
namespace cost {

inline constexpr double kSecondsPerHour = 3600;
inline constexpr double kMinutesPerHour = 60;
inline constexpr double kHoursPerMonth = 730;
inline constexpr double kMonthsPerYear = 12;
inline constexpr double kHoursPerYear = kMonthsPerYear * kHoursPerMonth;

using Unit = recorded::Counted;

/// The work of one tuning run, over all epochs.
struct Volume {
  double amount = 0;  ///< 0 if nothing is tuned
  Unit unit = Unit::samples;
};

struct Demand {
  Volume run;
  bool is_year = false;
  double runs = 1;
  double output_tokens = 0;
  bool is_always_on = false;  ///< whole replicas serve all year, however idle they are
  double peak_to_mean = 1;

  bool tunes() const { return run.amount > 0; }
  bool serves() const { return output_tokens > 0; }
  Demand with_tuning_times(double factor) const {
    Demand scaled = *this;
    (is_year ? scaled.runs : scaled.run.amount) *= factor;
    return scaled;
  }
  Demand with_serving_times(double factor) const {
    Demand scaled = *this;
    scaled.output_tokens *= factor;
    return scaled;
  }
};

}  // namespace cost

template <>
inline constexpr auto kNames<cost::Unit> = std::array{"samples", "tokens"};

}  // namespace accelbench
