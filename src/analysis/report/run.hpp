// A run on the page, and what `compare` says of the speeds of such runs.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/report/configuration.hpp"

namespace accelbench::report {

struct Run : RunFile {
  Configuration configuration;
  std::string name;  ///< tells it from the others of its kind
  // These two come from `result`, and are kept because sorting asks for them often.
  std::optional<int64_t> started_s;
  std::vector<recorded::Metric> metrics;

  /// The headline metric of a timed run, for one accelerator.
  double speed() const { return metrics.front().value; }
  const std::optional<Interval>& speed_interval() const { return metrics.front().interval; }
};

using Runs = std::vector<const Run*>;

inline std::optional<Interval> scaled(const std::optional<Interval>& interval, double factor) {
  return interval ? std::optional(Interval{interval->low * factor, interval->high * factor}) : std::nullopt;
}

/// Each side holds repeats. Nothing if the speeds do not compare.
inline std::optional<RatioOfSpeeds> speed_ratio(const Runs& references, const Runs& candidates) {
  return compare_runs({references.begin(), references.end()}, {candidates.begin(), candidates.end()}, {})
      .speed_ratio;
}

}  // namespace accelbench::report
