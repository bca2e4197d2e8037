// Llama with biases on Q, K and V.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::qwen2(const Fields& config) {
  ModelSpec model = read_decoder(config, {.class_prefix = "Qwen2",
                                          .vocab_size = 151936,
                                          .intermediate_size = 22016,
                                          .kv_heads = 32,
                                          .context = 32768});
  read_qwen_windows(config, model);
  for (LayerSpec& layer : model.layers) layer.attention.qkv_bias = true;
  return model;
}

}  // namespace accelbench
