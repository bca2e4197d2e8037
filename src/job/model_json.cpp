#include "job/model_json.hpp"

#include <algorithm>
#include <array>

#include "job/model_refusals.hpp"
#include "util/fields.hpp"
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
  int64_t vocab;
  int64_t mlp_width;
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
    fields.refuse("model_type", "accelbench trains llama, mistral, qwen2 and qwen3");
  return *found;
}

void refuse_partial_rotation(const Fields& fields) {
  if (fields.number("partial_rotary_factor").value_or(1) != 1) {
    fields.refuse("partial_rotary_factor", "only 1 is supported");
  }
}

RopeConfig parse_rope(const Fields& fields, const Family& family) {
  RopeConfig rope{.theta = fields.positive("rope_theta").value_or(family.rope_theta)};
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

std::vector<int64_t> parse_windows(const Fields& fields, const ModelConfig& config) {
  const bool is_qwen = config.model_type.starts_with("qwen");
  const bool slides =
      is_qwen ? fields.boolean("use_sliding_window").value_or(false) : config.model_type != "llama";
  int64_t window = 0;
  if (slides) {
    // An explicit null turns the window off; a missing key takes the default.
    const bool defaulted = !fields.json().contains("sliding_window") && config.model_type != "mixtral";
    window = fields.integer("sliding_window", 1, limits::kContext).value_or(defaulted ? 4096 : 0);
  }
  std::vector<int64_t> windows(config.layers, window);

  const Json* types = fields.array("layer_types");
  if (types == nullptr) {
    const int64_t full_layers =
        is_qwen ? fields.integer("max_window_layers", 0, limits::kLayers).value_or(28) : 0;
    std::fill_n(windows.begin(), std::min(full_layers, config.layers), 0);
    return windows;
  }
  if (std::ssize(*types) != config.layers) fields.refuse("layer_types", "it needs one entry for each layer");
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const Json& type = (*types)[layer];
    if (type == "full_attention") {
      windows[layer] = 0;
    } else if (type != "sliding_attention" || window == 0) {
      fields.refuse("layer_types", brief(type) + " is not supported in this model");
    }
  }
  return windows;
}

}  // namespace

ModelConfig parse_model_config(const Json& json, const std::string& source) {
  const Fields fields(json, source);
  const Family family = family_of(fields);
  refuse_unsupported_features(fields, family.class_prefix);
  refuse_misnamed_keys(fields);

  ModelConfig config{.model_type = family.model_type};
  config.vocab = fields.integer("vocab_size", 2, limits::kVocab).value_or(family.vocab);
  config.width = fields.integer("hidden_size", 1, limits::kWidth).value_or(4096);
  config.mlp_width = fields.integer("intermediate_size", 1, limits::kWidth).value_or(family.mlp_width);
  config.layers = fields.integer("num_hidden_layers", 1, limits::kLayers).value_or(32);
  config.heads = fields.integer("num_attention_heads", 1, limits::kHeads).value_or(32);
  const bool kv_defaulted = !json.contains("num_key_value_heads") && family.kv_heads != 0;
  config.kv_heads = fields.integer("num_key_value_heads", 1, limits::kHeads)
                        .value_or(kv_defaulted ? family.kv_heads : config.heads);
  if (config.heads % config.kv_heads != 0) {
    fields.refuse("num_key_value_heads",
                  fmt::format("{} does not divide the {} attention heads", config.kv_heads, config.heads));
  }
  config.head_dim = fields.integer("head_dim", 2, limits::kHeadSize)
                        .value_or(family.head_dim != 0 ? family.head_dim : config.width / config.heads);
  if (config.head_dim == 0 || config.head_dim % 2 != 0) {
    fields.refuse(json.contains("head_dim") ? "head_dim" : "hidden_size",
                  fmt::format("that gives heads of size {}, and RoPE needs an even size", config.head_dim));
  }

  config.norm_epsilon = fields.positive("rms_norm_eps").value_or(family.norm_epsilon);
  config.init_stddev = fields.positive("initializer_range").value_or(0.02);
  config.rope = parse_rope(fields, family);
  config.windows = parse_windows(fields, config);
  config.tied_embeddings = fields.boolean("tie_word_embeddings").value_or(false);
  // As torch.nn.Embedding does, a negative index counts from the end.
  if (const auto pad = fields.integer("pad_token_id", -config.vocab, config.vocab - 1)) {
    config.pad_token = (*pad + config.vocab) % config.vocab;
  }

  const std::string& type = config.model_type;
  config.attention_out_bias =
      (type == "llama" || type == "qwen3") && fields.boolean("attention_bias").value_or(false);
  config.qkv_bias = type == "qwen2" || config.attention_out_bias;
  config.mlp_bias = type == "llama" && fields.boolean("mlp_bias").value_or(false);
  config.qk_norm = type == "qwen3";
  if (type == "mixtral") {
    const char* key = json.contains("num_experts") ? "num_experts" : "num_local_experts";
    config.experts = fields.integer(key, 1, limits::kExperts).value_or(8);
    config.active_experts = fields.integer("num_experts_per_tok", 1, config.experts).value_or(2);
    if (config.active_experts > config.experts)
      fields.refuse("num_experts_per_tok", "its default, 2, is more than num_local_experts");
  }
  require_countable(config, source);
  return config;
}

void require_countable(const ModelConfig& config, const std::string& source) {
  const int64_t block_columns =
      config.qkv_width() + config.query_width() + 3 * config.mlp_width * std::max<int64_t>(config.experts, 1);
  const int64_t columns = config.layers * block_columns + config.vocab * (config.tied_embeddings ? 1 : 2);
  if (columns > static_cast<int64_t>(limits::kParameters) / config.width)
    limits::refuse_count(source, "the number of parameters", limits::kParameters);
}

Json canonical_json(const ModelConfig& config) {
  Json rope{{"type", name_of(config.rope.scaling)}, {"theta", config.rope.theta}};
  if (config.rope.scaling != RopeScaling::none) rope["factor"] = config.rope.factor;
  if (config.rope.scaling == RopeScaling::llama3) {
    rope["low_freq_factor"] = config.rope.low_freq_factor;
    rope["high_freq_factor"] = config.rope.high_freq_factor;
    rope["original_context"] = config.rope.original_context;
  }
  const bool slides = std::ranges::any_of(config.windows, [](int64_t window) { return window != 0; });
  Json json{
      {"model_type", config.model_type},
      {"layers", config.layers},
      {"hidden_size", config.width},
      {"intermediate_size", config.mlp_width},
      {"vocab_size", config.vocab},
      {"heads", config.heads},
      {"kv_heads", config.kv_heads},
      {"head_dim", config.head_dim},
      {"rms_norm_eps", config.norm_epsilon},
      {"rope", rope},
      {"sliding_windows", slides ? Json(config.windows) : Json()},
      {"tied_embeddings", config.tied_embeddings},
      {"qkv_bias", config.qkv_bias},
      {"attention_out_bias", config.attention_out_bias},
      {"mlp_bias", config.mlp_bias},
      {"qk_norm", config.qk_norm},
      {"pad_token_id", or_null(config.pad_token)},
  };
  // A dense model has neither key, since the digests in stored results were taken without them.
  if (config.experts > 0)
    json.update({{"experts", config.experts}, {"active_experts", config.active_experts}});
  return json;
}

}  // namespace accelbench
