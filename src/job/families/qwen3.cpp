// Llama with a norm on each head of Q and K.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::qwen3(const Fields& config) {
  ModelSpec model = read_decoder(config, {.class_prefix = "Qwen3",
                                          .vocab_size = 151936,
                                          .intermediate_size = 22016,
                                          .kv_heads = 32,
                                          .head_dim = 128,
                                          .context = 32768});
  read_attention_bias(config, false, model);
  read_qwen_windows(config, model);
  for (LayerSpec& layer : model.layers) layer.attention.qk_norm = true;
  return model;
}

}  // namespace accelbench
