// Gemma 2, which is only planned: it caps its scores and logits.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::gemma2(const Fields& config) {
  ModelSpec model = read_layers(config, {.class_prefix = "Gemma2",
                                         .vocab_size = 256000,
                                         .hidden_size = 2304,
                                         .intermediate_size = 9216,
                                         .layers = 26,
                                         .heads = 8,
                                         .kv_heads = 4,
                                         .head_dim = 256,
                                         .tied_embeddings = true,
                                         .is_trained = false});
  read_attention_bias(config, false, model);
  read_windows(config, 4096, [](int64_t layer) { return layer % 2 == 0; }, model);
  for (LayerSpec& layer : model.layers) layer.norms_outputs = true;
  return model;
}

}  // namespace accelbench
