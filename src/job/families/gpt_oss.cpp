// gpt-oss, which is only planned: its attention has sinks, and its experts have biases.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::gpt_oss(const Fields& config) {
  ModelSpec model = read_layers(config, {.class_prefix = "GptOss",
                                         .vocab_size = 201088,
                                         .hidden_size = 2880,
                                         .intermediate_size = 2880,
                                         .layers = 36,
                                         .heads = 64,
                                         .kv_heads = 8,
                                         .head_dim = 64,
                                         .is_trained = false});
  read_attention_bias(config, true, model);
  read_windows(config, 128, [](int64_t layer) { return layer % 2 == 0; }, model);
  MixtureSpec mixture = read_mixture(config, "num_local_experts", 128, 4);
  mixture.is_in_all_linear = false;
  for (LayerSpec& layer : model.layers) {
    layer.attention.has_sinks = layer.mlp.bias = true;
    layer.mlp.mixture = mixture;
  }
  return model;
}

}  // namespace accelbench
