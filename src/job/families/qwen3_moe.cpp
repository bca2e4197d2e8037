// Qwen3 with a mixture of experts in some or all layers.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::qwen3_moe(const Fields& config) {
  ModelSpec model = read_decoder(config, {.class_prefix = "Qwen3Moe",
                                          .vocab_size = 151936,
                                          .hidden_size = 2048,
                                          .intermediate_size = 6144,
                                          .layers = 24,
                                          .kv_heads = 4,
                                          .context = 32768});
  read_attention_bias(config, false, model);
  if (config.boolean("use_sliding_window") == true)
    read_windows(config, 4096, [](int64_t) { return true; }, model);
  MlpSpec experts{
      .intermediate_size = config.integer("moe_intermediate_size", 1, limits::kHiddenSize).value_or(768),
      .mixture = read_mixture(config, "num_experts", 128, 8)};
  experts.mixture->normalises = config.boolean("norm_topk_prob").value_or(false);
  const std::vector<double> dense = config.numbers("mlp_only_layers");
  const int64_t step = config.integer("decoder_sparse_step", 1, limits::kLayers).value_or(1);
  for (int64_t index = 0; index < model.depth(); ++index) {
    LayerSpec& layer = model.layers[index];
    layer.attention.qk_norm = true;
    if ((index + 1) % step == 0 && std::ranges::count(dense, static_cast<double>(index)) == 0)
      layer.mlp = experts;
  }
  return model;
}

}  // namespace accelbench
