// A run on the page, with its configuration field by field, by which runs are named and grouped.
#pragma once

#include <map>

#include "analysis/compare/comparison.hpp"

namespace accelbench::report {

/// In the order in which a name lists them. Those from `device` on are details.
enum class Field {
  accelerator,
  model,
  seq_len,
  lora,
  other_workload,  ///< keys that this version does not know
  engine,
  precision,
  kernels,
  batch_size,
  ranks,
  parallel,
  recompute,
  fault,
  device,
  grad_accum,
  threads,
  attention,
  kv_heads,
  switches,
  data,
  seed
};

using FieldList = std::initializer_list<Field>;

struct FieldValue {
  std::string text;  ///< for people; empty where there is nothing to say
  std::string key;   ///< for grouping
};

struct Configuration {
  Configuration() = default;
  explicit Configuration(const recorded::Result& result);

  std::map<Field, FieldValue> fields;
  std::string speed_key;  ///< equal for two runs whose speeds compare

  const std::string& text(Field field) const { return fields.at(field).text; }
  const std::string& key(Field field) const { return fields.at(field).key; }
  /// Equal for two runs that match in every field but these.
  std::string key_without(FieldList ignored) const;
  /// Such as "llama2-70b at 2048 tokens".
  std::string workload_text() const;
  /// Every field that is not a detail.
  std::string whole_text() const;
};

struct Run : RunFile {
  Configuration configuration;
  std::string name;     ///< tells it from the others of its kind
  size_t host_key = 0;  ///< equal for runs on one host, whose name may be hidden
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
  return compare_speeds({references.begin(), references.end()}, {candidates.begin(), candidates.end()}, {})
      .speed_ratio;
}

}  // namespace accelbench::report
