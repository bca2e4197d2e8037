#include "core/model_layout.hpp"

#include "core/text.hpp"

namespace accelbench {
namespace {

/// Matrix libraries pick their fastest kernels for operands aligned to 256 bytes.
constexpr int64_t kAlignment = 128;

void add(GroupLayout& group, std::string name, Role role, Init init, std::vector<int64_t> shape) {
  if (!group.tensors.empty() && group.tensors.back().role != role) {
    group.elements = (group.elements + kAlignment - 1) / kAlignment * kAlignment;
  }
  group.tensors.push_back({std::move(name), role, init, std::move(shape), group.elements});
  group.elements += group.tensors.back().elements();
}

struct Projection {
  const char* name;
  int64_t outputs;
};

GroupLayout block_layout(const ModelConfig& config, int64_t layer) {
  GroupLayout group;
  const std::string prefix = concat("model.layers.", layer, ".");
  const auto add_norm = [&](const char* name, Role role, int64_t width) {
    add(group, concat(prefix, name, ".weight"), role, Init::ones, {width});
  };
  const auto add_linear = [&](std::initializer_list<Projection> parts, int64_t inputs, Role role,
                              Role bias_role, bool has_bias) {
    for (const Projection& part : parts) {
      add(group, concat(prefix, part.name, ".weight"), role, Init::random, {part.outputs, inputs});
    }
    if (!has_bias) return;
    for (const Projection& part : parts)
      add(group, concat(prefix, part.name, ".bias"), bias_role, Init::zeros, {part.outputs});
  };

  const int64_t kv_width = config.kv_heads * config.head_dim;
  add_norm("input_layernorm", Role::attention_norm, config.width);
  add_linear({{"self_attn.q_proj", config.query_width()},
              {"self_attn.k_proj", kv_width},
              {"self_attn.v_proj", kv_width}},
             config.width, Role::qkv, Role::qkv_bias, config.qkv_bias);
  if (config.qk_norm) {
    add_norm("self_attn.q_norm", Role::q_norm, config.head_dim);
    add_norm("self_attn.k_norm", Role::k_norm, config.head_dim);
  }
  add_linear({{"self_attn.o_proj", config.width}}, config.query_width(), Role::attention_out,
             Role::attention_out_bias, config.attention_out_bias);
  add_norm("post_attention_layernorm", Role::mlp_norm, config.width);
  add_linear({{"mlp.gate_proj", config.mlp_width}, {"mlp.up_proj", config.mlp_width}}, config.width,
             Role::gate_up, Role::gate_up_bias, config.mlp_bias);
  add_linear({{"mlp.down_proj", config.width}}, config.mlp_width, Role::down, Role::down_bias,
             config.mlp_bias);
  return group;
}

}  // namespace

std::vector<GroupLayout> model_layout(const ModelConfig& config) {
  std::vector<GroupLayout> groups(1);
  add(groups.back(), "model.embed_tokens.weight", Role::embedding, Init::random,
      {config.vocab, config.width});
  for (int64_t layer = 0; layer < config.layers; ++layer) groups.push_back(block_layout(config, layer));
  add(groups.emplace_back(), "model.norm.weight", Role::final_norm, Init::ones, {config.width});
  if (!config.tied_embeddings)
    add(groups.back(), "lm_head.weight", Role::head, Init::random, {config.vocab, config.width});
  return groups;
}

int64_t parameter_count(const ModelConfig& config) {
  int64_t count = 0;
  for (const GroupLayout& group : model_layout(config)) {
    for (const TensorSpec& tensor : group.tensors) count += tensor.elements();
  }
  if (config.experts == 0) return count;
  const int64_t further_experts = (config.experts - 1) * 3 * config.width * config.mlp_width;
  const int64_t router = config.experts * config.width;
  return count + config.layers * (further_experts + router);
}

}  // namespace accelbench
