#include "job/parameters.hpp"

#include "util/limits.hpp"

namespace accelbench {
namespace {

template <typename Count>
auto sum_over_parameters(const ModelSpec& model, Count count) {
  decltype(count(Parameter{})) sum = 0;
  const auto add = [&](const std::vector<Parameter>& parameters) {
    for (const Parameter& parameter : parameters) sum += count(parameter);
  };
  add(embedding_parameters(model));
  for (const LayerSpec& layer : model.layers) add(layer_parameters(model, layer));
  add(head_parameters(model));
  return sum;
}

}  // namespace

std::vector<Parameter> embedding_parameters(const ModelSpec& model) {
  return {{"model.embed_tokens", Role::embedding, Init::random, model.vocab_size, model.hidden_size}};
}

std::vector<Parameter> layer_parameters(const ModelSpec& model, const LayerSpec& layer) {
  const auto& [attention, mlp] = layer;
  const int64_t hidden = model.hidden_size;
  std::vector<Parameter> all;
  const auto add_norm = [&](const char* module, Role role, int64_t size) {
    all.push_back({module, role, Init::ones, size});
  };
  using Output = std::tuple<const char*, LoraTarget, int64_t>;
  const auto add_linear = [&](Role role, int64_t inputs, const std::vector<Output>& outputs, Role bias_role,
                              bool has_bias, const MlpSpec& copies = {}) {
    for (int64_t first = 0; const auto& [module, target, size] : outputs) {
      all.push_back(
          {module, role, Init::random, size, inputs, first, target, copies.experts, copies.active_experts});
      first += size;
    }
    if (!has_bias) return;
    for (const auto& [module, target, size] : outputs) all.push_back({module, bias_role, Init::zeros, size});
  };

  add_norm("input_layernorm", Role::attention_norm, hidden);
  add_linear(Role::qkv, hidden,
             {{"self_attn.q_proj", LoraTarget::q, attention.q_size()},
              {"self_attn.k_proj", LoraTarget::k, attention.kv_size()},
              {"self_attn.v_proj", LoraTarget::v, attention.kv_size()}},
             Role::qkv_bias, attention.qkv_bias);
  if (attention.qk_norm) {
    add_norm("self_attn.q_norm", Role::q_norm, attention.head_dim);
    add_norm("self_attn.k_norm", Role::k_norm, attention.head_dim);
  }
  add_linear(Role::attention_out, attention.q_size(), {{"self_attn.o_proj", LoraTarget::o, hidden}},
             Role::attention_out_bias, attention.out_bias);
  add_norm("post_attention_layernorm", Role::mlp_norm, hidden);
  if (mlp.has_router) all.push_back({"mlp.gate", Role::router, Init::random, mlp.experts, hidden});
  add_linear(Role::gate_up, hidden,
             {{"mlp.gate_proj", LoraTarget::gate, mlp.intermediate_size},
              {"mlp.up_proj", LoraTarget::up, mlp.intermediate_size}},
             Role::gate_up_bias, mlp.bias, mlp);
  add_linear(Role::down, mlp.intermediate_size, {{"mlp.down_proj", LoraTarget::down, hidden}},
             Role::down_bias, mlp.bias, mlp);
  return all;
}

std::vector<Parameter> head_parameters(const ModelSpec& model) {
  std::vector<Parameter> all{{"model.norm", Role::final_norm, Init::ones, model.hidden_size}};
  if (!model.tied_embeddings)
    all.push_back({"lm_head", Role::head, Init::random, model.vocab_size, model.hidden_size});
  return all;
}

int64_t parameter_count(const ModelSpec& model) {
  return sum_over_parameters(model, [](const Parameter& p) { return p.copies * p.elements(); });
}

int64_t active_parameter_count(const ModelSpec& model) {
  return sum_over_parameters(model, [](const Parameter& p) { return p.active_copies * p.elements(); });
}

int64_t adapter_parameter_count(const ModelSpec& model, const Lora& lora) {
  return sum_over_parameters(model, [&](const Parameter& p) {
    return p.is_adapted_by(lora) ? lora.rank * (p.inputs + p.outputs) : 0;
  });
}

int64_t gemm_weights(const ModelSpec& model, const LayerSpec& layer, std::optional<Role> role) {
  int64_t weights = 0;
  for (const Parameter& p : layer_parameters(model, layer)) {
    if (p.is_matrix() && role.value_or(p.role) == p.role) weights += p.active_copies * p.elements();
  }
  return weights;
}

void require_countable(const ModelSpec& model, const std::string& source) {
  const double count = sum_over_parameters(
      model, [](const Parameter& p) { return static_cast<double>(p.copies * p.elements()); });
  if (count > static_cast<double>(limits::kParameters))
    limits::refuse_count(source, "the number of parameters", limits::kParameters);
}

}  // namespace accelbench
