#include "job/model_refusals.hpp"

#include <algorithm>
#include <array>

#include "util/text.hpp"

namespace accelbench {
namespace {

struct Spelling {
  const char* key;
  bool is_size;
  std::vector<std::string> others;  ///< of Meta's and Mistral's params.json, GPT-2, Megatron and the like
};

}  // namespace

void refuse_other_classes(const Fields& config, const Family& family) {
  const std::string& prefix = family.class_prefix;
  for (const std::string& name : config.texts("architectures")) {
    // The first Llama checkpoints spell it LLaMA.
    const std::string lower = lowercase(name);
    const auto is_class = [&](const char* ending) { return lower == lowercase(prefix + ending); };
    if (!is_class("ForCausalLM") && !is_class("Model") && !is_class("TextModel"))
      config.refuse("architectures", fmt::format("only {}ForCausalLM is supported", prefix));
  }
  if (config.find("configuration_files") != nullptr)
    config.refuse("configuration_files",
                  "Transformers would read one of those instead; copy it to config.json");
}

// Some of these keys belong to relatives of Llama, whose weights are often passed off as Llama's.
void refuse_unsupported_features(const Fields& config, const Family& family) {
  if (!family.is_trained) config.refuse("model_type", "our engine lacks it; use --engine transformers");
  const std::optional<Fields> code = config.object("auto_map");
  if (code && code->find("AutoModelForCausalLM") != nullptr) {
    // A family that first came with its own code still names it, though Transformers now has the same.
    const std::string name = code->text("AutoModelForCausalLM").value_or("");
    if (!family.own_keys.contains("auto_map") || !name.ends_with("." + family.class_prefix + "ForCausalLM"))
      code->refuse("AutoModelForCausalLM",
                   "a model with its own code may compute anything; if it is a plain " + family.class_prefix +
                       ", remove auto_map");
  }
  const bool is_silu = family.activation == Activation::silu;
  const std::string own = is_silu ? "silu" : "gelu_pytorch_tanh";
  for (const char* key : {"hidden_act", "hidden_activation"}) {
    const std::string activation = config.text(key).value_or(own);
    if (activation != own && activation != (is_silu ? "swish" : "gelu_new"))
      config.refuse(key, fmt::format("only {} is supported", own));
  }
  for (const auto& [key, value] : config.json().items()) {
    const bool is_dropout =
        key.ends_with("dropout") || key.ends_with("_pdrop") || key.ends_with("dropout_prob");
    if (is_dropout && key != "classifier_dropout" && value.is_number() && value != 0)
      config.refuse(key, "dropout is not supported; set it to 0");
  }
  for (const char* key : {"embedding_multiplier", "residual_multiplier", "logits_scaling", "logit_scale",
                          "scale_emb", "rotary_pct"}) {
    if (config.number(key).value_or(1) != 1) config.refuse(key, "only 1 is supported");
  }
  for (const char* key :
       {"rope_interleaved", "use_mrope", "use_bidirectional_attention", "alibi", "use_parallel_residual"}) {
    if (config.boolean(key).value_or(false)) config.refuse(key, "it is not supported");
  }
  for (const char* key : {"attn_logit_softcapping", "final_logit_softcapping", "dual_chunk_attention_config",
                          "per_layer_config", "attention_chunk_size", "attention_multiplier",
                          "query_pre_attn_scalar", "scale_depth", "clip_qkv", "no_rope_layers"}) {
    if (config.find(key) != nullptr && !family.own_keys.contains(key))
      config.refuse(key, "it is not supported");
  }
  if (!config.boolean("is_causal").value_or(true))
    config.refuse("is_causal", "only causal attention is supported");
}

void refuse_misnamed_keys(const Fields& config) {
  const std::array<Spelling, 9> spellings{{
      {"hidden_size", true, {"dim", "d_model", "n_embd", "model_dim", "embed_dim"}},
      {"num_hidden_layers", true, {"n_layers", "n_layer", "num_layers", "layers"}},
      {"num_attention_heads", true, {"n_heads", "n_head", "num_heads", "heads"}},
      {"intermediate_size",
       true,
       {"hidden_dim", "ffn_hidden_size", "ffn_dim", "d_ff", "n_inner", "intermediate_dim"}},
      {"vocab_size", true, {"n_vocab", "padded_vocab_size"}},
      {"num_key_value_heads", false, {"n_kv_heads", "num_kv_heads", "kv_heads", "num_query_groups"}},
      {"rms_norm_eps", false, {"norm_eps", "norm_epsilon", "layer_norm_eps", "layer_norm_epsilon"}},
      {"rope_theta", false, {"rope_base", "rotary_base", "rotary_emb_base"}},
      {"tie_word_embeddings", false, {"tie_embeddings", "tied_embeddings"}},
  }};
  const auto has = [&](const std::string& key) { return config.find(key) != nullptr; };
  if (std::ranges::none_of(spellings, [&](const Spelling& name) { return name.is_size && has(name.key); })) {
    config.refuse(
        "hidden_size",
        "no size is given; use Transformers' keys hidden_size, intermediate_size, num_hidden_layers, "
        "num_attention_heads and vocab_size");
  }
  for (const Spelling& name : spellings) {
    if (has(name.key) || (name.key == std::string_view("rope_theta") && has("rope_parameters"))) continue;
    if (const auto other = std::ranges::find_if(name.others, has); other != name.others.end())
      config.refuse(*other, fmt::format("Transformers does not read it; call it {}", name.key));
  }
}

}  // namespace accelbench
