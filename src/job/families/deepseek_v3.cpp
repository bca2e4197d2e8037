// DeepSeek-V3, which is only planned: latent attention, and a shared expert beside the routed ones.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::deepseek_v3(const Fields& config) {
  ModelSpec model = read_layers(config, {.class_prefix = "DeepseekV3",
                                         .vocab_size = 129280,
                                         .hidden_size = 7168,
                                         .intermediate_size = 18432,
                                         .layers = 61,
                                         .heads = 128,
                                         .head_dim = 64,
                                         .is_trained = false});
  read_attention_bias(config, false, model);
  const auto size = [&](const char* key, int64_t by_default, int64_t most = limits::kHeadDim) {
    return config.integer(key, 0, most).value_or(by_default);
  };
  const LatentSpec latent{
      .q_rank = size("q_lora_rank", config.json().contains("q_lora_rank") ? 0 : 1536, limits::kHiddenSize),
      .kv_rank = size("kv_lora_rank", 512, limits::kHiddenSize),
      .rope_dim = size("qk_rope_head_dim", 64),
      .value_dim = size("v_head_dim", 128)};
  MlpSpec experts{
      .intermediate_size = config.integer("moe_intermediate_size", 1, limits::kHiddenSize).value_or(2048),
      .mixture = read_mixture(config, "n_routed_experts", 256, 8)};
  experts.mixture->shared_size = experts.intermediate_size * size("n_shared_experts", 1, limits::kExperts);
  for (int64_t index = 0; index < model.depth(); ++index) {
    LayerSpec& layer = model.layers[index];
    layer.attention.kv_heads = layer.attention.heads;
    layer.attention.head_dim = size("qk_nope_head_dim", 128) + latent.rope_dim;
    layer.attention.latent = latent;
    if (index >= size("first_k_dense_replace", 3, limits::kLayers)) layer.mlp = experts;
  }
  if (size("num_nextn_predict_layers", 0) > 0)
    model.notes.emplace_back(
        "the layers for multi-token prediction are left out, as Transformers leaves them out");
  return model;
}

}  // namespace accelbench
