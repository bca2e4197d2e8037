// The parameters of one layer.
#include "job/parameters.hpp"

namespace accelbench {
namespace {

class LayerParameters {
 public:
  LayerParameters(const ModelSpec& model, const LayerSpec& layer)
      : hidden_(model.hidden_size), norm_(norm_init(model)) {
    if (layer.norms_inputs) add_norm("input_layernorm", Role::attention_norm, hidden_);
    add_attention(layer.attention);
    if (layer.norms_outputs) add_norm("post_attention_layernorm", Role::attention_out_norm, hidden_);
    if (layer.norms_inputs)
      add_norm(layer.norms_outputs ? "pre_feedforward_layernorm" : "post_attention_layernorm", Role::mlp_norm,
               hidden_);
    layer.mlp.mixture ? add_mixture(layer.mlp, *layer.mlp.mixture) : add_mlp(layer.mlp);
    if (layer.norms_outputs) add_norm("post_feedforward_layernorm", Role::mlp_out_norm, hidden_);
  }

  std::vector<Parameter> all;

 private:
  struct Output {
    const char* module;
    LoraTarget target;
    int64_t size;
  };

  void add_norm(const char* module, Role role, int64_t size) { all.push_back({module, role, norm_, size}); }

  void add_linear(Role role, int64_t inputs, const std::vector<Output>& outputs,
                  std::optional<Role> bias = {}) {
    for (int64_t first = 0; const Output& output : outputs) {
      all.push_back({output.module, role, Init::random, output.size, inputs, first, output.target});
      first += output.size;
    }
    for (const Output& output : outputs) {
      if (bias)
        all.push_back({.module = output.module,
                       .role = *bias,
                       .init = Init::zeros,
                       .outputs = output.size,
                       .is_bias = true});
    }
  }

  static std::optional<Role> bias_if(bool has_bias, Role role) {
    return has_bias ? std::optional(role) : std::nullopt;
  }

  void add_latents(const AttentionSpec& attention, const LatentSpec& latent) {
    const std::optional<Role> bias = bias_if(attention.qkv_bias, Role::latent_bias);
    if (latent.q_rank > 0) {
      add_linear(Role::latent, hidden_, {{"self_attn.q_a_proj", LoraTarget::q, latent.q_rank}}, bias);
      add_norm("self_attn.q_a_layernorm", Role::latent_norm, latent.q_rank);
    }
    add_linear(Role::latent, hidden_,
               {{"self_attn.kv_a_proj_with_mqa", LoraTarget::k, latent.kv_rank + latent.rope_dim}}, bias);
    add_norm("self_attn.kv_a_layernorm", Role::latent_norm, latent.kv_rank);
    add_linear(Role::qkv, latent.q_rank > 0 ? latent.q_rank : hidden_,
               {{"self_attn.q_b_proj", LoraTarget::q, attention.q_size()}});
    add_linear(Role::qkv, latent.kv_rank,
               {{"self_attn.kv_b_proj", LoraTarget::v,
                 attention.heads * (attention.head_dim - latent.rope_dim + latent.value_dim)}});
  }

  void add_attention(const AttentionSpec& attention) {
    const std::optional<Role> bias = bias_if(attention.qkv_bias, Role::qkv_bias);
    if (attention.latent) {
      add_latents(attention, *attention.latent);
    } else if (attention.is_fused) {
      add_linear(Role::qkv, hidden_, {{"self_attn.qkv_proj", LoraTarget::qkv, attention.qkv_size()}}, bias);
    } else {
      add_linear(Role::qkv, hidden_,
                 {{"self_attn.q_proj", LoraTarget::q, attention.q_size()},
                  {"self_attn.k_proj", LoraTarget::k, attention.kv_size()},
                  {"self_attn.v_proj", LoraTarget::v, attention.kv_size()}},
                 bias);
    }
    if (attention.qk_norm) {
      const bool spans = attention.qk_norm_spans_heads;
      add_norm("self_attn.q_norm", Role::q_norm, spans ? attention.q_size() : attention.head_dim);
      add_norm("self_attn.k_norm", Role::k_norm, spans ? attention.kv_size() : attention.head_dim);
    }
    if (attention.has_sinks) all.push_back({"self_attn.sinks", Role::sinks, Init::zeros, attention.heads});
    add_linear(Role::attention_out, attention.out_size(), {{"self_attn.o_proj", LoraTarget::o, hidden_}},
               bias_if(attention.out_bias, Role::attention_out_bias));
  }

  void add_mlp(const MlpSpec& mlp,
               std::array<const char*, 3> names = {"mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"}) {
    const int64_t size = mlp.intermediate_size;
    add_linear(Role::gate_up, hidden_,
               mlp.is_fused ? std::vector<Output>{{"mlp.gate_up_proj", LoraTarget::gate_up, 2 * size}}
                            : std::vector<Output>{{names[0], LoraTarget::gate, size},
                                                  {names[1], LoraTarget::up, size}},
               bias_if(mlp.bias, Role::gate_up_bias));
    add_linear(Role::down, size, {{names[2], LoraTarget::down, hidden_}}, bias_if(mlp.bias, Role::down_bias));
  }

  void add_mixture(const MlpSpec& mlp, const MixtureSpec& mixture) {
    const bool is_mixtral = mixture.has_mixtral_names;
    add_linear(Role::router, hidden_,
               {{is_mixtral ? "block_sparse_moe.gate" : "mlp.gate", LoraTarget::router, mixture.experts}},
               bias_if(mlp.bias, Role::router_bias));
    const size_t first = all.size();
    add_mlp(mlp, is_mixtral ? std::array{"w1", "w3", "w2"} : std::array{"gate_proj", "up_proj", "down_proj"});
    for (size_t i = first; i < all.size(); ++i) {
      all[i].copies = mixture.experts;
      all[i].active_copies = mixture.active_experts;
      all[i].experts = is_mixtral ? "block_sparse_moe.experts" : "mlp.experts";
    }
    if (mixture.shared_size == 0) return;
    add_linear(Role::shared_gate_up, hidden_,
               {{"mlp.shared_experts.gate_proj", LoraTarget::gate, mixture.shared_size},
                {"mlp.shared_experts.up_proj", LoraTarget::up, mixture.shared_size}});
    add_linear(Role::shared_down, mixture.shared_size,
               {{"mlp.shared_experts.down_proj", LoraTarget::down, hidden_}});
  }

  int64_t hidden_;
  Init norm_;
};

}  // namespace

std::vector<Parameter> layer_parameters(const ModelSpec& model, const LayerSpec& layer) {
  return LayerParameters(model, layer).all;
}

}  // namespace accelbench
