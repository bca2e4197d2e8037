// Gemma 3: norms on both sides of each sublayer, GELU, and sliding layers with a RoPE of their own.
#include <cmath>

#include "job/family.hpp"

namespace accelbench {

ModelSpec families::gemma3_text(const Fields& config) {
  const Family family{.class_prefix = "Gemma3",
                      .vocab_size = 262208,
                      .hidden_size = 2304,
                      .intermediate_size = 9216,
                      .layers = 26,
                      .heads = 8,
                      .kv_heads = 4,
                      .head_dim = 256,
                      .context = 131072,
                      .rope_theta = 1e6,
                      .tied_embeddings = true,
                      .pad_token = 0,
                      .activation = Activation::gelu_tanh,
                      .own_keys = {"query_pre_attn_scalar"}};
  ModelSpec model = read_layers(config, family);
  model.norm_offset = 1;
  model.scales_embeddings = true;
  read_attention_bias(config, false, model);
  const int64_t period = config.integer("sliding_window_pattern", 1, limits::kLayers).value_or(6);
  read_windows(config, 4096, [&](int64_t layer) { return (layer + 1) % period != 0; }, model);

  const int64_t head_dim = model.layers.front().attention.head_dim;
  RopeSpec global;
  RopeSpec local;
  only_for_training(model, [&] {
    const Fields by_type = config.part("rope_parameters");
    const Fields full = by_type.part("full_attention");
    if (const Fields given = config.part("rope_scaling");
        given.find("type") != nullptr && given.find("rope_type") == nullptr)
      given.refuse("type", "Transformers 4 reads that key in this model and 5 does not; call it rope_type");
    Json scaling = full.json();
    scaling.update(config.part("rope_scaling").json());
    global = read_rope(
        config,
        (config.find("rope_scaling") != nullptr ? config.part("rope_scaling") : full).holding(scaling),
        family, head_dim);
    Json own = config.json();
    own["rope_theta"] = config.positive("rope_local_base_freq").value_or(1e4);
    local = read_rope(config.holding(own), by_type.object("sliding_attention"), family, head_dim);
    if (global.scaling == RopeScaling::longrope || local.scaling == RopeScaling::longrope)
      config.refuse("rope_parameters", "LongRoPE is not supported in this model");
  });
  for (LayerSpec& layer : model.layers) {
    layer.norms_outputs = layer.attention.qk_norm = true;
    layer.attention.rope = layer.attention.window == 0 ? global : local;
    layer.attention.score_factor =
        std::sqrt(static_cast<double>(head_dim) / config.positive("query_pre_attn_scalar").value_or(256));
  }
  return model;
}

}  // namespace accelbench
