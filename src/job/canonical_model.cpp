// A model as a result's workload records it. A key that the first models lacked is written only where it is
// in use, since the digests in stored results were taken without it.
#include <algorithm>

#include "job/model_json.hpp"
#include "job/parameters.hpp"
#include "util/limits.hpp"

namespace accelbench {
namespace {

Json rope_json(const RopeSpec& rope) {
  Json json{{"type", name_of(rope.scaling)}, {"theta", rope.theta}};
  if (rope.scaling != RopeScaling::none) json["factor"] = rope.factor;
  if (rope.scaling == RopeScaling::llama3 || rope.scaling == RopeScaling::yarn)
    json.update({{"low_freq_factor", rope.low_freq_factor}, {"high_freq_factor", rope.high_freq_factor}});
  if (rope.original_context != 0) json["original_context"] = rope.original_context;
  if (rope.truncates) json["truncate"] = true;
  // Libraries may differ in a logarithm's last bit.
  if (rope.attention_factor != 1) json["attention_factor"] = static_cast<float>(rope.attention_factor);
  if (rope.scaling == RopeScaling::longrope)
    json.update({{"short_factor", rope.short_factors}, {"long_factor", rope.long_factors}});
  if (rope.unrotated != 0) json["unrotated"] = rope.unrotated;
  return json;
}

void add_mixture(const ModelSpec& model, const MixtureSpec& mixture, Json& json) {
  json.update({{"experts", mixture.experts}, {"active_experts", mixture.active_experts}});
  if (!mixture.normalises) json["norm_topk_prob"] = false;
  if (mixture.aux_loss_weight != 0) json["router_aux_loss_coef"] = mixture.aux_loss_weight;
  if (mixture.shared_size != 0) json["shared_expert_size"] = mixture.shared_size;
  for (int64_t layer = 0; layer < model.depth(); ++layer) {
    if (model.layers[layer].mlp.mixture) continue;
    json["dense_layers"].push_back(layer);
    json["dense_intermediate_size"] = model.layers[layer].mlp.intermediate_size;
  }
}

LayerSpec recorded_layer(const Fields& fields) {
  const auto size = [&](const Fields& from, const char* key, int64_t most = limits::kHiddenSize,
                        int64_t least = 1) { return from.required(key, from.integer(key, least, most)); };
  LayerSpec layer{{size(fields, "heads", limits::kHeads), size(fields, "kv_heads", limits::kHeads),
                   size(fields, "head_dim")},
                  {size(fields, "intermediate_size")}};
  layer.attention.is_fused = layer.mlp.is_fused = fields.boolean("fused_projections") == true;
  if (const std::optional<Fields> latent = fields.object("latent_attention")) {
    const auto part = [&](const char* key) { return size(*latent, key, limits::kHiddenSize, 0); };
    layer.attention.latent = {part("q_rank"), part("kv_rank"), part("rope_dim"), part("value_dim")};
  }
  if (const std::optional<int64_t> experts = fields.integer("experts", 1, limits::kExperts)) {
    layer.mlp.mixture = {
        .experts = *experts,
        .active_experts = size(fields, "active_experts", *experts),
        .shared_size =
            fields.integer("shared_expert_size", 1, limits::kExperts * limits::kHiddenSize).value_or(0)};
  }
  return layer;
}

}  // namespace

Json canonical_json(const ModelSpec& model) {
  const AttentionSpec& attention = model.typical_layer().attention;
  const MlpSpec& mlp = model.typical_layer().mlp;
  Json windows;
  for (const LayerSpec& layer : model.layers) windows.push_back(layer.attention.window);
  const bool slides = std::ranges::any_of(windows, [](const Json& window) { return window != 0; });
  Json json{
      {"model_type", model.model_type},
      {"layers", model.depth()},
      {"hidden_size", model.hidden_size},
      {"intermediate_size", mlp.intermediate_size},
      {"vocab_size", model.vocab_size},
      {"heads", attention.heads},
      {"kv_heads", attention.kv_heads},
      {"head_dim", attention.head_dim},
      {"rms_norm_eps", model.norm_epsilon},
      {"rope", rope_json(attention.rope)},
      {"sliding_windows", slides ? windows : Json()},
      {"tied_embeddings", model.tied_embeddings},
      {"qkv_bias", attention.qkv_bias},
      {"attention_out_bias", attention.out_bias},
      {"mlp_bias", mlp.bias},
      {"qk_norm", attention.qk_norm},
      {"pad_token_id", or_null(model.pad_token)},
  };
  if (mlp.mixture) add_mixture(model, *mlp.mixture, json);
  if (attention.score_factor != 1) json["score_factor"] = attention.score_factor;
  if (attention.is_fused) json["fused_projections"] = true;
  if (const std::optional<LatentSpec>& latent = attention.latent) {
    json["latent_attention"] = {{"q_rank", latent->q_rank},
                                {"kv_rank", latent->kv_rank},
                                {"rope_dim", latent->rope_dim},
                                {"value_dim", latent->value_dim}};
  }
  for (const LayerSpec& layer : model.layers) {
    if (layer.attention.rope != attention.rope) json["other_rope"] = rope_json(layer.attention.rope);
  }
  return json;
}

ModelSpec recorded_model(const Fields& fields, const std::string& source) {
  const auto size = [&](const char* key, int64_t most = limits::kHiddenSize) {
    return fields.required(key, fields.integer(key, 1, most));
  };
  ModelSpec model{.vocab_size = size("vocab_size", limits::kVocab),
                  .hidden_size = size("hidden_size"),
                  .tied_embeddings = fields.boolean("tied_embeddings") == true};
  model.layers.assign(size("layers", limits::kLayers), recorded_layer(fields));
  const std::vector<double> windows = fields.numbers("sliding_windows");
  for (size_t i = 0; i < std::min(windows.size(), model.layers.size()); ++i)
    model.layers[i].attention.window =
        windows[i] > 0 && windows[i] < 1e15 ? static_cast<int64_t>(windows[i]) : 0;
  for (const double layer : fields.numbers("dense_layers")) {
    if (layer >= 0 && layer < static_cast<double>(model.depth()))
      model.layers[static_cast<size_t>(layer)].mlp = {size("dense_intermediate_size")};
  }
  require_countable(model, source);
  return model;
}

}  // namespace accelbench
