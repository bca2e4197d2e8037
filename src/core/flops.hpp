// Model FLOPs of training: matrix products only, forward and backward, with no recomputation.
#pragma once

#include <cstdint>

#include "accelbench/model_config.hpp"

namespace accelbench {

/// With N the weights that a token is multiplied by, L layers, d the query width and S the length.
struct FlopsPerToken {
  double causal;  ///< 6N + 6LdS, less what a sliding window hides
  double full;    ///< 6N + 12LdS
};

FlopsPerToken flops_per_token(const ModelConfig& config, int64_t seq_len);

/// One layer's attention, in the causal convention. A `window` of 0 hides nothing.
double attention_flops_per_token(const ModelConfig& config, int64_t window, int64_t seq_len);

}  // namespace accelbench
