// What the model families share. A family is one file, families/MODEL_TYPE.cpp, that defines
//
//     ModelSpec families::MODEL_TYPE(const Fields& config)
//
// and reads a config.json as Transformers does. CMake lists the files.
#pragma once

#include <functional>
#include <set>

#include "job/family_list.hpp"
#include "job/model_json.hpp"
#include "util/limits.hpp"

namespace accelbench {

namespace families {
#define ACCELBENCH_FAMILY_DECLARATION(name) ModelSpec name(const Fields& config);
ACCELBENCH_FAMILIES(ACCELBENCH_FAMILY_DECLARATION)
#undef ACCELBENCH_FAMILY_DECLARATION
}  // namespace families

/// Transformers' defaults for a family. 0 is "derived from other fields".
struct Family {
  std::string class_prefix;  ///< as in LlamaForCausalLM
  int64_t vocab_size = 32000;
  int64_t hidden_size = 4096;
  int64_t intermediate_size = 11008;
  int64_t layers = 32;
  int64_t heads = 32;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t context = 2048;
  double norm_epsilon = 1e-6;
  double rope_theta = 1e4;
  bool tied_embeddings = false;
  std::optional<int64_t> pad_token;
  Activation activation = Activation::silu;
  /// Keys that the family reads itself, and that are refused in the others.
  std::set<std::string> own_keys;
  bool is_trained = true;  ///< by our engine
};

/// Its layers are Llama's, with no biases, windows or RoPE scaling.
ModelSpec read_layers(const Fields& config, const Family& family);
/// The same with the config's RoPE.
ModelSpec read_decoder(const Fields& config, const Family& family);

/// `parameters` is the object that names the scaling, if there is one.
RopeSpec read_rope(const Fields& config, const std::optional<Fields>& parameters, const Family& family,
                   int64_t head_dim);
/// rope_scaling, or else rope_parameters.
std::optional<Fields> rope_parameters(const Fields& config);

/// Gives sliding_window to the layers that layer_types names, or else to those that slide `by_default`. An
/// explicit null turns the window off, and a missing key is `default_window`.
void read_windows(const Fields& config, int64_t default_window,
                  const std::function<bool(int64_t layer)>& by_default, ModelSpec& model);
/// For a family that has none: layer_types may name only full attention.
void refuse_windows(const Fields& config, ModelSpec& model);
/// Qwen's: with use_sliding_window, the layers from max_window_layers on.
void read_qwen_windows(const Fields& config, ModelSpec& model);
/// attention_bias, for all four projections.
void read_attention_bias(const Fields& config, bool by_default, ModelSpec& model);

/// The experts' numbers and the auxiliary loss. `key` is the family's own name for the first.
MixtureSpec read_mixture(const Fields& config, const std::string& key, int64_t experts,
                         int64_t active_experts);

/// For what changes no count: the first BadInput that `read` throws becomes the model's `refusal`.
void only_for_training(ModelSpec& model, const std::function<void()>& read);

}  // namespace accelbench
