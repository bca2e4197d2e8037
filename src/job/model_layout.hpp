// A model's tensors under Transformers' names, and their places in flat buffers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "job/fingerprint.hpp"
#include "job/lora.hpp"

namespace accelbench {

/// What the model uses a tensor for. Tensors of one role are adjacent, and act as one: Q, K and V, or gate
/// and up.
enum class Role {
  embedding,
  attention_norm,
  qkv,
  qkv_bias,
  q_norm,
  k_norm,
  attention_out,
  attention_out_bias,
  mlp_norm,
  gate_up,
  gate_up_bias,
  down,
  down_bias,
  final_norm,
  head,
};

enum class Init { random, ones, zeros };

/// LoRA's A matrices of one role are adjacent too. Each B adds to its own columns of the role's output.
enum class Part { model, adapter_a, adapter_b };

struct TensorSpec {
  std::string name;
  Role role;
  Init init;
  std::vector<int64_t> shape;
  int64_t offset;
  Part part = Part::model;
  int64_t first_output = 0;  ///< of a B matrix

  int64_t elements() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
};

/// The tensors that share a buffer.
struct GroupLayout {
  std::vector<TensorSpec> tensors;
  int64_t elements = 0;  ///< with the gaps that align each role
  int64_t layer = kNoLayer;
  bool is_frozen = false;
};

/// Rounded up to what matrix libraries need for their fastest kernels.
int64_t aligned_elements(int64_t elements);

struct ProjectionShape {
  const char* block;  ///< self_attn or mlp
  Role role;
  int64_t inputs;
  int64_t outputs;
  int64_t first_output;  ///< among those of its role
};
ProjectionShape projection_shape(const ModelConfig& config, LoraTarget projection);

/// The embedding, each block of a dense model, then the final norm with the head if it is not tied.
std::vector<GroupLayout> model_layout(const ModelConfig& config);

/// One layer's adapters, under PEFT's names.
GroupLayout adapter_layout(const ModelConfig& config, const Lora& lora, int64_t layer);

/// What a block of a mixture of experts has beyond a dense block's tensors.
int64_t further_expert_parameters(const ModelConfig& config);

/// A tied head is counted once.
int64_t parameter_count(const ModelConfig& config);

}  // namespace accelbench
