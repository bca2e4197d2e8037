// Mistral with a mixture of experts in every layer.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::mixtral(const Fields& config) {
  ModelSpec model = read_decoder(config, {.class_prefix = "Mixtral",
                                          .intermediate_size = 14336,
                                          .kv_heads = 8,
                                          .context = 131072,
                                          .norm_epsilon = 1e-5,
                                          .rope_theta = 1e6});
  read_windows(config, 0, [](int64_t) { return true; }, model);
  MixtureSpec mixture = read_mixture(config, "num_local_experts", 8, 2);
  mixture.normalises = mixture.has_mixtral_names = true;
  for (LayerSpec& layer : model.layers) layer.mlp.mixture = mixture;
  only_for_training(model, [&] {
    if (config.number("router_jitter_noise").value_or(0) != 0)
      config.refuse("router_jitter_noise", "noise in the router is not supported; set it to 0");
  });
  return model;
}

}  // namespace accelbench
