#include "job/family.hpp"

namespace accelbench {

ModelSpec families::llama(const Fields& config) {
  ModelSpec model = read_decoder(config, {.class_prefix = "Llama"});
  read_attention_bias(config, false, model);
  refuse_windows(config, model);
  for (LayerSpec& layer : model.layers) layer.mlp.bias = config.boolean("mlp_bias").value_or(false);
  return model;
}

}  // namespace accelbench
