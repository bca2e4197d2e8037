// A run's workload and how it ran, field by field, for naming runs and for grouping them.
#pragma once

#include <map>

#include "result/result.hpp"

namespace accelbench::report {

/// In the order in which a name lists them. Those from `device` on are details.
enum class Field {
  accelerator,
  model,
  seq_len,
  lora,
  other_workload,  ///< keys that this version does not know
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

}  // namespace accelbench::report
