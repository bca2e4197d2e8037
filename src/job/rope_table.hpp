// The rotary embedding's angles, made on the host so that every device gets the same ones.
#pragma once

#include <cstdint>
#include <vector>

#include "accelbench/model_spec.hpp"

namespace accelbench {

/// Both [seq_len, head_dim / 2].
struct RopeTable {
  std::vector<float> cos;
  std::vector<float> sin;
};

RopeTable rope_table(const RopeSpec& rope, int64_t head_dim, int64_t seq_len);

}  // namespace accelbench
