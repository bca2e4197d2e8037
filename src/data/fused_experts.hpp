// Transformers 5 can save a layer's experts as it holds them: mlp.experts.gate_up_proj [experts, 2 I, H],
// with the gate first, and mlp.experts.down_proj [experts, H, I], beside mlp.gate.weight.
#pragma once

#include "data/safetensors.hpp"

namespace accelbench {

/// Replaces such tensors by each expert's matrices, under the family's own names. Throws BadInput if one has
/// the wrong shape.
void split_fused_experts(const ModelSpec& model, const std::string& folder,
                         std::map<std::string, StoredTensor>& stored);

}  // namespace accelbench
