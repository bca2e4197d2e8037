// Readers for the parts of a file that may be missing. Each throws BadInput for one that is malformed.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "result/rate_noise.hpp"
#include "result/statistics.hpp"
#include "util/fields.hpp"

namespace accelbench {

/// The object under `key`, or an empty one.
inline Fields part_of(const Fields& fields, const std::string& key) {
  static const Json kNothing = Json::object();
  return fields.object(key).value_or(Fields(kNothing, ""));
}

inline std::optional<double> amount(const Fields& fields, const std::string& key) {
  const std::optional<double> value = fields.number(key);
  if (value && *value < 0) fields.refuse(key, "it cannot be negative");
  return value;
}

inline std::optional<Interval> interval_under(const Fields& fields, const std::string& key) {
  const std::optional<Fields> ends = fields.object(key);
  if (!ends) return std::nullopt;
  const Interval interval{ends->required("low", ends->number("low")),
                          ends->required("high", ends->number("high"))};
  if (interval.high < interval.low) ends->refuse("high", "it cannot be less than low");
  return interval;
}

/// From a result's `throughput`. Nothing unless it holds two step times.
inline std::optional<RateNoise> measured_noise(const Fields& rates) {
  const std::vector<double> seconds = rates.numbers("step_times_s");
  if (!std::ranges::all_of(seconds, [](double time) { return time >= 0; }))
    rates.refuse("step_times_s", "each must be 0 or more");
  return step_noise(seconds, amount(rates, "cpu_wait_share").value_or(0));
}

/// The interval of the rate under `key`, as factors of that rate. Step times count for more than a stored
/// interval, which may have come from three replicates alone.
inline std::optional<Interval> rate_spread(const Fields& rates, const std::string& key) {
  if (const std::optional<RateNoise> noise = measured_noise(rates)) return noise->interval_around(1);
  if (rates.numbers("step_times_s").size() == 1) return std::nullopt;
  const Fields intervals = part_of(rates, "interval");
  const std::optional<Interval> ends = interval_under(intervals, key);
  if (!ends) return std::nullopt;
  const double rate = rates.required(key, rates.positive(key));
  const Interval spread{ends->low / rate, ends->high / rate};
  if (!(spread.low > 0 && spread.low <= 1 + 1e-9 && spread.high >= 1 - 1e-9))
    intervals.refuse(key, "it must be above 0 and hold the rate");
  return spread;
}

struct CheckpointTimes {
  std::vector<double> save_seconds;
  std::optional<double> bytes;  ///< of the last save
  std::optional<double> restore_seconds;
};

inline CheckpointTimes checkpoint_times(const Fields& result) {
  const Fields checkpoints = part_of(result, "checkpoints");
  CheckpointTimes times{.restore_seconds = checkpoints.positive("restore_seconds")};
  for (const Fields& save : checkpoints.objects("saves")) {
    times.save_seconds.push_back(save.required("seconds", save.positive("seconds")));
    times.bytes = amount(save, "bytes");
  }
  return times;
}

}  // namespace accelbench
