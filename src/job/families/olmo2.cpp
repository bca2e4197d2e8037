// OLMo 2, which is only planned: its norms follow each sublayer, and those of Q and K span all heads.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::olmo2(const Fields& config) {
  ModelSpec model = read_layers(config, {.class_prefix = "Olmo2", .vocab_size = 50304, .is_trained = false});
  read_attention_bias(config, false, model);
  for (LayerSpec& layer : model.layers) {
    layer.norms_inputs = false;
    layer.norms_outputs = layer.attention.qk_norm = layer.attention.qk_norm_spans_heads = true;
  }
  return model;
}

}  // namespace accelbench
