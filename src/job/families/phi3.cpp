// Phi-3 and Phi-4: Llama with fused projections, LongRoPE, and RoPE on a part of each head.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::phi3(const Fields& config) {
  Json own = config.json();
  if (!own.contains("original_max_position_embeddings")) own["original_max_position_embeddings"] = 4096;
  // The first releases had other names for LongRoPE.
  for (const char* path : {"/rope_scaling/type", "/rope_scaling/rope_type", "/rope_parameters/type",
                           "/rope_parameters/rope_type"}) {
    const Json::json_pointer type(path);
    if (own.contains(type) && (own[type] == "su" || own[type] == "yarn")) own[type] = "longrope";
  }
  ModelSpec model = read_decoder(config.holding(own), {.class_prefix = "Phi3",
                                                       .vocab_size = 32064,
                                                       .hidden_size = 3072,
                                                       .intermediate_size = 8192,
                                                       .context = 4096,
                                                       .norm_epsilon = 1e-5,
                                                       .pad_token = 32000,
                                                       .own_keys = {"partial_rotary_factor", "auto_map"}});
  read_windows(config, 0, [](int64_t) { return true; }, model);
  for (LayerSpec& layer : model.layers) layer.attention.is_fused = layer.mlp.is_fused = true;
  return model;
}

}  // namespace accelbench
