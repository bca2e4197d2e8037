// A model's parameters. Counts, GEMM FLOPs, LoRA's adapters and the buffers' layout all derive from this
// list.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "accelbench/model_spec.hpp"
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
  attention_out_norm,
  mlp_norm,
  router,
  router_bias,
  gate_up,
  gate_up_bias,
  down,
  down_bias,
  mlp_out_norm,
  final_norm,
  head,
  // These are only planned.
  latent,  ///< from the input to attention's latents; `qkv` then starts from those
  latent_bias,
  latent_norm,
  sinks,
  shared_gate_up,
  shared_down,
};

/// Matrices start random, and norms so that they multiply by one.
enum class Init { random, ones, zeros };

inline Init norm_init(const ModelSpec& model) { return model.norm_offset == 0 ? Init::ones : Init::zeros; }

struct Parameter {
  const char* module;  ///< as Transformers names it, within its layer or expert if it has one
  Role role;
  Init init;
  int64_t outputs;
  int64_t inputs = 1;
  int64_t first_output = 0;  ///< among those of its role
  std::optional<LoraTarget> target;
  int64_t copies = 1;  ///< one for each expert
  int64_t active_copies = 1;
  const char* experts = nullptr;  ///< the module that lists them, if it belongs to one
  bool is_bias = false;

  bool is_matrix() const { return init == Init::random; }
  int64_t elements() const { return outputs * inputs; }
  bool is_adapted_by(const Lora& lora) const { return target && lora.targets.contains(*target); }
};

/// Each list is in the order of its buffer, which stored checkpoints depend on.
std::vector<Parameter> embedding_parameters(const ModelSpec& model);
std::vector<Parameter> layer_parameters(const ModelSpec& model, const LayerSpec& layer);
/// The final norm, and the head if it is not tied.
std::vector<Parameter> head_parameters(const ModelSpec& model);

/// A tied head is counted once.
int64_t parameter_count(const ModelSpec& model);
/// Without the experts that a token is not routed to.
int64_t active_parameter_count(const ModelSpec& model);
int64_t adapter_parameter_count(const ModelSpec& model, const Lora& lora);
int64_t active_adapter_parameter_count(const ModelSpec& model, const Lora& lora);

/// The weights that a token is multiplied by in this layer, or in one role of it.
int64_t gemm_weights(const ModelSpec& model, const LayerSpec& layer, std::optional<Role> role = {});

/// Throws BadInput if sizes that are each within their limit make too many parameters together.
void require_countable(const ModelSpec& model, const std::string& source);

}  // namespace accelbench
