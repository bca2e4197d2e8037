#include "job/model_json.hpp"

#include <algorithm>
#include <array>

#include "job/model_refusals.hpp"
#include "job/parameters.hpp"
#include "util/limits.hpp"
#include "util/names.hpp"
#include "util/text.hpp"

namespace accelbench {

template <>
inline constexpr auto kNames<RopeScaling> = std::array{"default", "linear", "llama3"};

namespace {

/// Transformers' defaults where the model types differ. 0 is "derived from other fields".
struct Family {
  std::string model_type;
  std::string class_prefix;
  int64_t vocab_size;
  int64_t intermediate_size;
  int64_t kv_heads;
  int64_t head_dim;
  int64_t context;
  double norm_epsilon;
  double rope_theta;
};

Family family_of(const Fields& fields) {
  const std::array<Family, 5> families{{
      {"llama", "Llama", 32000, 11008, 0, 0, 2048, 1e-6, 1e4},
      {"mistral", "Mistral", 32000, 14336, 8, 0, 131072, 1e-6, 1e4},
      {"mixtral", "Mixtral", 32000, 14336, 8, 0, 131072, 1e-5, 1e6},
      {"qwen2", "Qwen2", 151936, 22016, 32, 0, 32768, 1e-6, 1e4},
      {"qwen3", "Qwen3", 151936, 22016, 32, 128, 32768, 1e-6, 1e4},
  }};
  const auto found = std::ranges::find(families, fields.text("model_type").value_or(""), &Family::model_type);
  if (found == families.end())
    fields.refuse("model_type",
                  "accelbench trains llama, mistral, qwen2 and qwen3, and --engine transformers any other");
  return *found;
}

void refuse_partial_rotation(const Fields& fields) {
  if (fields.number("partial_rotary_factor").value_or(1) != 1) {
    fields.refuse("partial_rotary_factor", "only 1 is supported");
  }
}

RopeSpec parse_rope(const Fields& fields, const Family& family) {
  RopeSpec rope{.theta = fields.positive("rope_theta").value_or(family.rope_theta)};
  refuse_partial_rotation(fields);
  std::optional<Fields> nested = fields.object("rope_scaling");
  if (!nested || nested->json().empty()) nested = fields.object("rope_parameters");
  if (!nested) return rope;

  refuse_partial_rotation(*nested);
  for (const char* key : {"full_attention", "sliding_attention"}) {
    if (nested->find(key) != nullptr) nested->refuse(key, "RoPE that differs by layer is not supported");
  }
  rope.theta = nested->positive("rope_theta").value_or(rope.theta);
  const std::string type_key = nested->find("rope_type") != nullptr ? "rope_type" : "type";
  const std::string type = nested->text(type_key).value_or("default");
  if (type == "default") return rope;
  if (type != "linear" && type != "llama3")
    nested->refuse(type_key, "only linear and llama3 scaling are supported");

  const auto required = [&](const char* key) { return nested->required(key, nested->positive(key)); };
  rope.scaling = type == "linear" ? RopeScaling::linear : RopeScaling::llama3;
  rope.factor = required("factor");
  if (rope.scaling == RopeScaling::linear) return rope;

  rope.low_freq_factor = required("low_freq_factor");
  rope.high_freq_factor = required("high_freq_factor");
  if (rope.high_freq_factor < rope.low_freq_factor)
    nested->refuse("high_freq_factor", "it is below low_freq_factor");
  const std::string original = "original_max_position_embeddings";
  const int64_t context =
      fields.integer("max_position_embeddings", 1, limits::kContext).value_or(family.context);
  rope.original_context = fields.integer(original, 1, limits::kContext)
                              .value_or(nested->integer(original, 1, limits::kContext).value_or(context));
  return rope;
}

std::vector<int64_t> parse_windows(const Fields& fields, const std::string& type, int64_t layers) {
  const bool is_qwen = type.starts_with("qwen");
  const bool slides = is_qwen ? fields.boolean("use_sliding_window").value_or(false) : type != "llama";
  int64_t window = 0;
  if (slides) {
    // An explicit null turns the window off; a missing key takes the default.
    const bool defaulted = !fields.json().contains("sliding_window") && type != "mixtral";
    window = fields.integer("sliding_window", 1, limits::kContext).value_or(defaulted ? 4096 : 0);
  }
  std::vector<int64_t> windows(layers, window);

  const Json* types = fields.array("layer_types");
  if (types == nullptr) {
    const int64_t full_layers =
        is_qwen ? fields.integer("max_window_layers", 0, limits::kLayers).value_or(28) : 0;
    std::fill_n(windows.begin(), std::min(full_layers, layers), 0);
    return windows;
  }
  if (std::ssize(*types) != layers) fields.refuse("layer_types", "it needs one entry for each layer");
  for (int64_t layer = 0; layer < layers; ++layer) {
    const Json& kind = (*types)[layer];
    if (kind == "full_attention") {
      windows[layer] = 0;
    } else if (kind != "sliding_attention" || window == 0) {
      fields.refuse("layer_types", brief(kind) + " is not supported in this model");
    }
  }
  return windows;
}

AttentionSpec parse_attention(const Fields& fields, const Family& family, int64_t hidden_size) {
  const int64_t heads = fields.integer("num_attention_heads", 1, limits::kHeads).value_or(32);
  const bool kv_defaulted = !fields.json().contains("num_key_value_heads") && family.kv_heads != 0;
  const int64_t kv_heads = fields.integer("num_key_value_heads", 1, limits::kHeads)
                               .value_or(kv_defaulted ? family.kv_heads : heads);
  if (heads % kv_heads != 0)
    fields.refuse("num_key_value_heads",
                  fmt::format("{} does not divide the {} attention heads", kv_heads, heads));
  const int64_t head_dim = fields.integer("head_dim", 2, limits::kHeadDim)
                               .value_or(family.head_dim != 0 ? family.head_dim : hidden_size / heads);
  if (head_dim == 0 || head_dim % 2 != 0) {
    fields.refuse(fields.json().contains("head_dim") ? "head_dim" : "hidden_size",
                  fmt::format("that gives heads of size {}, and RoPE needs an even size", head_dim));
  }
  const std::string& type = family.model_type;
  const bool has_bias =
      (type == "llama" || type == "qwen3") && fields.boolean("attention_bias").value_or(false);
  return {.heads = heads,
          .kv_heads = kv_heads,
          .head_dim = head_dim,
          .rope = parse_rope(fields, family),
          .qkv_bias = has_bias || type == "qwen2",
          .out_bias = has_bias,
          .qk_norm = type == "qwen3"};
}

MlpSpec parse_mlp(const Fields& fields, const Family& family) {
  MlpSpec mlp{
      .intermediate_size =
          fields.integer("intermediate_size", 1, limits::kHiddenSize).value_or(family.intermediate_size),
      .bias = family.model_type == "llama" && fields.boolean("mlp_bias").value_or(false),
      .has_router = family.model_type == "mixtral"};
  if (!mlp.has_router) return mlp;
  const char* key = fields.json().contains("num_experts") ? "num_experts" : "num_local_experts";
  mlp.experts = fields.integer(key, 1, limits::kExperts).value_or(8);
  mlp.active_experts = fields.integer("num_experts_per_tok", 1, mlp.experts).value_or(2);
  if (mlp.active_experts > mlp.experts)
    fields.refuse("num_experts_per_tok", "its default, 2, is more than num_local_experts");
  return mlp;
}

}  // namespace

ModelSpec parse_model_config(const Json& json, const std::string& source) {
  const Fields fields(json, source);
  const Family family = family_of(fields);
  refuse_unsupported_features(fields, family.class_prefix);
  refuse_misnamed_keys(fields);

  ModelSpec model{.model_type = family.model_type,
                  .vocab_size = fields.integer("vocab_size", 2, limits::kVocab).value_or(family.vocab_size),
                  .hidden_size = fields.integer("hidden_size", 1, limits::kHiddenSize).value_or(4096),
                  .norm_epsilon = fields.positive("rms_norm_eps").value_or(family.norm_epsilon),
                  .init_stddev = fields.positive("initializer_range").value_or(0.02),
                  .tied_embeddings = fields.boolean("tie_word_embeddings").value_or(false)};
  const int64_t layers = fields.integer("num_hidden_layers", 1, limits::kLayers).value_or(32);
  LayerSpec layer{parse_attention(fields, family, model.hidden_size), parse_mlp(fields, family)};
  for (const int64_t window : parse_windows(fields, family.model_type, layers)) {
    layer.attention.window = window;
    model.layers.push_back(layer);
  }
  // As torch.nn.Embedding does, a negative index counts from the end.
  if (const auto pad = fields.integer("pad_token_id", -model.vocab_size, model.vocab_size - 1))
    model.pad_token = (*pad + model.vocab_size) % model.vocab_size;
  require_countable(model, source);
  return model;
}

Json canonical_json(const ModelSpec& model) {
  const auto& [attention, mlp] = model.typical_layer();
  const RopeSpec& spec = attention.rope;
  Json rope{{"type", name_of(spec.scaling)}, {"theta", spec.theta}};
  if (spec.scaling != RopeScaling::none) rope["factor"] = spec.factor;
  if (spec.scaling == RopeScaling::llama3) {
    rope["low_freq_factor"] = spec.low_freq_factor;
    rope["high_freq_factor"] = spec.high_freq_factor;
    rope["original_context"] = spec.original_context;
  }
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
      {"rope", rope},
      {"sliding_windows", slides ? windows : Json()},
      {"tied_embeddings", model.tied_embeddings},
      {"qkv_bias", attention.qkv_bias},
      {"attention_out_bias", attention.out_bias},
      {"mlp_bias", mlp.bias},
      {"qk_norm", attention.qk_norm},
      {"pad_token_id", or_null(model.pad_token)},
  };
  // A dense model has neither key, since the digests in stored results were taken without them.
  if (mlp.has_router) json.update({{"experts", mlp.experts}, {"active_experts", mlp.active_experts}});
  return json;
}

ModelSpec recorded_model(const Fields& fields, const std::string& source) {
  const auto size = [&](const char* key, int64_t most = limits::kHiddenSize) {
    return fields.required(key, fields.integer(key, 1, most));
  };
  ModelSpec model{.vocab_size = size("vocab_size", limits::kVocab),
                  .hidden_size = size("hidden_size"),
                  .tied_embeddings = fields.boolean("tied_embeddings") == true};
  model.layers.assign(size("layers", limits::kLayers),
                      {{size("heads", limits::kHeads), size("kv_heads", limits::kHeads), size("head_dim")},
                       {size("intermediate_size")}});
  const std::vector<double> windows = fields.numbers("sliding_windows");
  for (size_t i = 0; i < std::min(windows.size(), model.layers.size()); ++i)
    model.layers[i].attention.window =
        windows[i] > 0 && windows[i] < 1e15 ? static_cast<int64_t>(windows[i]) : 0;
  require_countable(model, source);
  return model;
}

}  // namespace accelbench
