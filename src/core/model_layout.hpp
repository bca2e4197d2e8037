// A model's tensors under Transformers' names, and their places in flat buffers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "accelbench/model_config.hpp"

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

struct TensorSpec {
  std::string name;
  Role role;
  Init init;
  std::vector<int64_t> shape;
  int64_t offset;

  int64_t elements() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
};

/// The tensors that share a buffer.
struct GroupLayout {
  std::vector<TensorSpec> tensors;
  int64_t elements = 0;  ///< with the gaps that align each role
};

/// The embedding, each block of a dense model, then the final norm with the head if it is not tied.
std::vector<GroupLayout> model_layout(const ModelConfig& config);

/// A tied head is counted once.
int64_t parameter_count(const ModelConfig& config);

}  // namespace accelbench
