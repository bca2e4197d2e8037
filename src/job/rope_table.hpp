// The rotary embedding's angles, made on the host so that every device gets the same ones.
#pragma once

#include <cstdint>
#include <vector>

#include "accelbench/model_spec.hpp"

namespace accelbench {

/// Both [rows, rotary_dim / 2], with a row for each position. They carry the attention's `score_factor`, half
/// of it each for Q and K.
struct RopeTable {
  std::vector<float> cos;
  std::vector<float> sin;
};

/// Whether a micro-batch whose longest sequence has this length takes LongRoPE's long factors.
inline bool takes_long_factors(const RopeSpec& rope, int64_t length) {
  return rope.scaling == RopeScaling::longrope && length > rope.original_context;
}

/// If `seq_len` takes the long factors, rows for the short ones follow, up to the original context.
RopeTable rope_table(const AttentionSpec& attention, int64_t seq_len);

}  // namespace accelbench
