// Model FLOPs of training: GEMMs and attention only, forward and backward, with no recomputation.
#pragma once

#include <cstdint>

#include "accelbench/model_spec.hpp"
#include "job/lora.hpp"

namespace accelbench {

/// With N the weights that a token is multiplied by, L layers, d the size of all query heads and S the
/// length.
struct FlopsPerToken {
  double causal;  ///< 6N + 6LdS, less what a sliding window hides
  double full;    ///< 6N + 12LdS
};

/// Frozen weights get no gradient, so with `lora` 6N becomes 4N, and the adapters' weights count 6 each.
FlopsPerToken flops_per_token(const ModelSpec& model, int64_t seq_len, const std::optional<Lora>& lora = {});

/// The three parts of that. Only a token that gets logits has the head's.
double layer_gemm_flops_per_token(const ModelSpec& model, const std::optional<Lora>& lora);
double head_flops_per_token(const ModelSpec& model, const std::optional<Lora>& lora);
FlopsPerToken attention_flops_per_token(const ModelSpec& model, int64_t seq_len);

/// One layer's attention, in the causal convention. A `window` of 0 hides nothing.
double attention_flops_per_token(int64_t q_size, int64_t window, int64_t seq_len);

}  // namespace accelbench
