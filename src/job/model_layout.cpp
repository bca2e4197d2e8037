#include "job/model_layout.hpp"

#include "util/text.hpp"

namespace accelbench {
namespace {

TensorSpec& add(GroupLayout& group, std::string name, Role role, Init init, std::vector<int64_t> shape,
                Part part = Part::model) {
  if (!group.tensors.empty() && (group.tensors.back().role != role || part == Part::adapter_b))
    group.elements = aligned_elements(group.elements);
  group.tensors.push_back({std::move(name), role, init, std::move(shape), group.elements, part});
  group.elements += group.tensors.back().elements();
  return group.tensors.back();
}

std::string projection_name(const ModelConfig& config, int64_t layer, LoraTarget projection) {
  return fmt::format("model.layers.{}.{}.{}", layer, projection_shape(config, projection).block,
                     name_of(projection));
}

GroupLayout block_layout(const ModelConfig& config, int64_t layer) {
  GroupLayout group{.layer = layer};
  const auto add_norm = [&](const char* name, Role role, int64_t width) {
    add(group, fmt::format("model.layers.{}.{}.weight", layer, name), role, Init::ones, {width});
  };
  const auto add_linear = [&](std::initializer_list<LoraTarget> parts, Role bias_role, bool has_bias) {
    for (const LoraTarget part : parts) {
      const ProjectionShape shape = projection_shape(config, part);
      add(group, projection_name(config, layer, part) + ".weight", shape.role, Init::random,
          {shape.outputs, shape.inputs});
    }
    if (!has_bias) return;
    for (const LoraTarget part : parts) {
      add(group, projection_name(config, layer, part) + ".bias", bias_role, Init::zeros,
          {projection_shape(config, part).outputs});
    }
  };

  add_norm("input_layernorm", Role::attention_norm, config.width);
  add_linear({LoraTarget::q, LoraTarget::k, LoraTarget::v}, Role::qkv_bias, config.qkv_bias);
  if (config.qk_norm) {
    add_norm("self_attn.q_norm", Role::q_norm, config.head_dim);
    add_norm("self_attn.k_norm", Role::k_norm, config.head_dim);
  }
  add_linear({LoraTarget::o}, Role::attention_out_bias, config.attention_out_bias);
  add_norm("post_attention_layernorm", Role::mlp_norm, config.width);
  add_linear({LoraTarget::gate, LoraTarget::up}, Role::gate_up_bias, config.mlp_bias);
  add_linear({LoraTarget::down}, Role::down_bias, config.mlp_bias);
  return group;
}

}  // namespace

int64_t aligned_elements(int64_t elements) {
  constexpr int64_t kAlignment = 128;
  return (elements + kAlignment - 1) / kAlignment * kAlignment;
}

ProjectionShape projection_shape(const ModelConfig& config, LoraTarget projection) {
  const int64_t width = config.width;
  const int64_t queries = config.query_width();
  const int64_t keys = config.kv_heads * config.head_dim;
  const std::array<ProjectionShape, kNames<LoraTarget>.size()> shapes{{
      {"self_attn", Role::qkv, width, queries, 0},
      {"self_attn", Role::qkv, width, keys, queries},
      {"self_attn", Role::qkv, width, keys, queries + keys},
      {"self_attn", Role::attention_out, queries, width, 0},
      {"mlp", Role::gate_up, width, config.mlp_width, 0},
      {"mlp", Role::gate_up, width, config.mlp_width, config.mlp_width},
      {"mlp", Role::down, config.mlp_width, width, 0},
  }};
  return shapes.at(static_cast<size_t>(projection));
}

GroupLayout adapter_layout(const ModelConfig& config, const Lora& lora, int64_t layer) {
  GroupLayout group{.layer = layer};
  const auto name = [&](LoraTarget target, const char* matrix) {
    return fmt::format("base_model.model.{}.lora_{}.weight", projection_name(config, layer, target), matrix);
  };
  for (const LoraTarget target : lora.targets) {
    const ProjectionShape shape = projection_shape(config, target);
    add(group, name(target, "A"), shape.role, Init::random, {lora.rank, shape.inputs}, Part::adapter_a);
  }
  for (const LoraTarget target : lora.targets) {
    const ProjectionShape shape = projection_shape(config, target);
    add(group, name(target, "B"), shape.role, Init::zeros, {shape.outputs, lora.rank}, Part::adapter_b)
        .first_output = shape.first_output;
  }
  return group;
}

int64_t further_expert_parameters(const ModelConfig& config) {
  if (config.experts == 0) return 0;
  const int64_t router = config.experts * config.width;
  return (config.experts - 1) * 3 * config.width * config.mlp_width + router;
}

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
  return count + config.layers * further_expert_parameters(config);
}

}  // namespace accelbench
