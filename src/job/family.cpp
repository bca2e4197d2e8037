#include "job/family.hpp"

#include "accelbench/error.hpp"
#include "job/model_refusals.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

AttentionSpec read_heads(const Fields& config, const Family& family, int64_t hidden_size) {
  const int64_t heads = config.integer("num_attention_heads", 1, limits::kHeads).value_or(family.heads);
  const bool kv_defaulted = !config.json().contains("num_key_value_heads") && family.kv_heads != 0;
  const int64_t kv_heads = config.integer("num_key_value_heads", 1, limits::kHeads)
                               .value_or(kv_defaulted ? family.kv_heads : heads);
  if (heads % kv_heads != 0)
    config.refuse("num_key_value_heads",
                  fmt::format("{} does not divide the {} attention heads", kv_heads, heads));
  const int64_t head_dim = config.integer("head_dim", 2, limits::kHeadDim)
                               .value_or(family.head_dim != 0 ? family.head_dim : hidden_size / heads);
  if (head_dim == 0 || head_dim % 2 != 0) {
    config.refuse(config.json().contains("head_dim") ? "head_dim" : "hidden_size",
                  fmt::format("that gives heads of size {}, and RoPE needs an even size", head_dim));
  }
  return {.heads = heads, .kv_heads = kv_heads, .head_dim = head_dim};
}

/// As in torch.nn.Embedding, a negative index counts from the end.
std::optional<int64_t> read_pad_token(const Fields& config, const Family& family, int64_t vocab_size) {
  if (!config.json().contains("pad_token_id")) {
    if (family.pad_token.value_or(0) >= vocab_size)
      config.refuse("pad_token_id",
                    fmt::format("its default, {}, is past the vocabulary", *family.pad_token));
    return family.pad_token;
  }
  const std::optional<int64_t> pad = config.integer("pad_token_id", -vocab_size, vocab_size - 1);
  return pad ? std::optional((*pad + vocab_size) % vocab_size) : std::nullopt;
}

void set_windows(const Fields& config, int64_t window, const std::function<bool(int64_t)>& by_default,
                 ModelSpec& model) {
  const Json* types = config.array("layer_types");
  if (types != nullptr && std::ssize(*types) != model.depth())
    config.refuse("layer_types", "it needs one entry for each layer");
  for (int64_t layer = 0; layer < model.depth(); ++layer) {
    const bool slides = types == nullptr ? by_default(layer) : (*types)[layer] != "full_attention";
    if (types != nullptr && slides && ((*types)[layer] != "sliding_attention" || window == 0))
      config.refuse("layer_types", brief((*types)[layer]) + " is not supported in this model");
    model.layers[layer].attention.window = slides ? window : 0;
  }
}

int64_t read_window(const Fields& config, int64_t by_default) {
  return config.integer("sliding_window", 1, limits::kContext)
      .value_or(config.json().contains("sliding_window") ? 0 : by_default);
}

}  // namespace

void only_for_training(ModelSpec& model, const std::function<void()>& read) {
  try {
    read();
  } catch (const BadInput& refusal) {
    if (model.refusal.empty()) model.refusal = refusal.what();
  }
}

ModelSpec read_layers(const Fields& config, const Family& family) {
  refuse_other_classes(config, family);
  refuse_misnamed_keys(config);
  ModelSpec model{
      .vocab_size = config.integer("vocab_size", 2, limits::kVocab).value_or(family.vocab_size),
      .hidden_size = config.integer("hidden_size", 1, limits::kHiddenSize).value_or(family.hidden_size),
      .norm_epsilon = config.positive("rms_norm_eps").value_or(family.norm_epsilon),
      .init_stddev = config.positive("initializer_range").value_or(0.02),
      .tied_embeddings = config.boolean("tie_word_embeddings").value_or(family.tied_embeddings)};
  only_for_training(model, [&] { refuse_unsupported_features(config, family); });
  const MlpSpec mlp{
      .intermediate_size =
          config.integer("intermediate_size", 1, limits::kHiddenSize).value_or(family.intermediate_size),
      .activation = family.activation};
  model.layers.assign(config.integer("num_hidden_layers", 1, limits::kLayers).value_or(family.layers),
                      {read_heads(config, family, model.hidden_size), mlp});
  model.pad_token = read_pad_token(config, family, model.vocab_size);
  return model;
}

ModelSpec read_decoder(const Fields& config, const Family& family) {
  ModelSpec model = read_layers(config, family);
  only_for_training(model, [&] {
    const RopeSpec rope =
        read_rope(config, rope_parameters(config), family, model.layers.front().attention.head_dim);
    for (LayerSpec& layer : model.layers) layer.attention.rope = rope;
  });
  return model;
}

void read_windows(const Fields& config, int64_t default_window,
                  const std::function<bool(int64_t)>& by_default, ModelSpec& model) {
  set_windows(config, read_window(config, default_window), by_default, model);
}

void refuse_windows(const Fields& config, ModelSpec& model) {
  set_windows(config, 0, [](int64_t) { return false; }, model);
}

void read_qwen_windows(const Fields& config, ModelSpec& model) {
  const int64_t window = config.boolean("use_sliding_window") == true ? read_window(config, 4096) : 0;
  const int64_t first = config.integer("max_window_layers", 0, limits::kLayers).value_or(28);
  set_windows(config, window, [&](int64_t layer) { return layer >= first; }, model);
}

void read_attention_bias(const Fields& config, bool by_default, ModelSpec& model) {
  const bool has_bias = config.boolean("attention_bias").value_or(by_default);
  for (LayerSpec& layer : model.layers) layer.attention.qkv_bias = layer.attention.out_bias = has_bias;
}

MixtureSpec read_mixture(const Fields& config, const std::string& key, int64_t experts,
                         int64_t active_experts) {
  MixtureSpec mixture{.experts = experts};
  // Transformers takes either name, and has saved both.
  for (const std::string& name : {key, std::string("num_local_experts"), std::string("num_experts")})
    mixture.experts = config.integer(name, 1, limits::kExperts).value_or(mixture.experts);
  mixture.active_experts = config.integer("num_experts_per_tok", 1, mixture.experts).value_or(active_experts);
  if (mixture.active_experts > mixture.experts)
    config.refuse("num_experts_per_tok",
                  fmt::format("its default, {}, is more than the experts", active_experts));
  mixture.aux_loss_weight = config.boolean("output_router_logits") == true
                                ? config.not_negative("router_aux_loss_coef").value_or(0.001)
                                : 0;
  return mixture;
}

}  // namespace accelbench
