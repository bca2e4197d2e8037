// What compares with what. Every command that sets one result beside another asks here.
#pragma once

#include "job/workload.hpp"
#include "result/result.hpp"

namespace accelbench::recorded {

enum class Purpose {
  learning,  ///< losses compare: the whole workload, without the names of its model and data
  speed,     ///< speeds compare: `model`, `seq_len`, `lora`, and any key of the workload that is unknown here
  repeat,    ///< speeds may be pooled as repeats of one measurement
  slice,     ///< a layer takes as long in one as in the other, such as a slice and the job that is planned
  slice_pair  ///< one slice's time may be subtracted from the other's
};

/// "native", "transformers" or "recorded".
std::string engine_of(const Result& result);
/// Whether it set out to measure a speed, or has one beside its losses, as a recording does.
bool is_timed(const Result& result);
/// Whether its model is known only by its architecture's name and its size, and is no ModelSpec.
bool has_foreign_model(const Result& result);

struct ComparableKey {
  Json fields;

  /// Equal for two keys exactly when they have no differences, so it can group results.
  std::string text() const;
};

/// Two results compare for a purpose if their keys for it are equal.
ComparableKey comparable_key(const Result& result, Purpose purpose);

/// Where the two keys differ, with `prefix` and a dot before each field. `describe` puts that into words.
std::vector<Difference> differences(const Result& first, const Result& second, Purpose purpose,
                                    const std::string& prefix = "");

}  // namespace accelbench::recorded
