// A decoder, reduced to what defines its mathematics and the names of its weights.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelbench {

enum class RopeScaling { none, linear, llama3, yarn, longrope };

struct RopeSpec {
  double theta = 10000;
  RopeScaling scaling = RopeScaling::none;
  double factor = 1;
  int64_t original_context = 0;
  /// Llama 3 and YaRN stretch the pairs that turn less than the first of these in the original context, keep
  /// those that turn more than the second, and blend between.
  double low_freq_factor = 0;
  double high_freq_factor = 0;
  bool truncates = false;       ///< YaRN's blend starts and ends at whole pairs
  double attention_factor = 1;  ///< multiplies the cosines and sines
  /// LongRoPE divides each pair's frequency by these, and past the original context by the next.
  std::vector<double> short_factors;
  std::vector<double> long_factors;
  int64_t unrotated = 0;  ///< the elements at the end of a head that stay as they are

  bool operator==(const RopeSpec&) const = default;
};

/// DeepSeek's attention makes its queries, and its keys and values, from narrow latents.
struct LatentSpec {
  int64_t q_rank = 0;  ///< 0 for queries straight from the input
  int64_t kv_rank = 0;
  int64_t rope_dim = 0;  ///< the part of a key that all heads share
  int64_t value_dim = 0;
};

struct AttentionSpec {
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t window = 0;  ///< how many tokens a query sees, itself included; 0 is all of them
  RopeSpec rope;
  bool qkv_bias = false;
  bool out_bias = false;
  bool qk_norm = false;
  double score_factor = 1;  ///< multiplies the scores, beyond 1 / sqrt(head_dim)
  bool is_fused = false;    ///< Q, K and V are one module
  // These are only planned.
  bool qk_norm_spans_heads = false;
  bool has_sinks = false;
  std::optional<LatentSpec> latent;

  int64_t rotary_dim() const { return head_dim - rope.unrotated; }
  int64_t value_dim() const { return latent ? latent->value_dim : head_dim; }
  int64_t q_size() const { return heads * head_dim; }
  int64_t kv_size() const { return kv_heads * head_dim; }
  int64_t qkv_size() const { return q_size() + kv_size() + kv_heads * value_dim(); }
  int64_t out_size() const { return heads * value_dim(); }
};

enum class Activation { silu, gelu_tanh };

/// A router gives each token its `active_experts` most probable experts. No token is dropped.
struct MixtureSpec {
  int64_t experts = 0;
  int64_t active_experts = 0;
  bool normalises = false;         ///< a token's weights sum to 1
  double aux_loss_weight = 0;      ///< of the load-balancing loss; 0 if it is not added
  bool has_mixtral_names = false;  ///< block_sparse_moe, with w1, w3 and w2
  int64_t shared_size = 0;         ///< of an MLP that every token also passes; only planned
  bool is_in_all_linear = true;    ///< for PEFT, which otherwise passes over the router and the experts
};

/// A gated MLP, or one for each expert.
struct MlpSpec {
  int64_t intermediate_size = 0;
  bool bias = false;
  Activation activation = Activation::silu;
  bool is_fused = false;  ///< gate and up are one module
  std::optional<MixtureSpec> mixture;

  int64_t experts() const { return mixture ? mixture->experts : 1; }
  int64_t active_experts() const { return mixture ? mixture->active_experts : 1; }
};

struct LayerSpec {
  AttentionSpec attention;
  MlpSpec mlp;
  bool norms_inputs = true;    ///< of attention and the MLP; a layer without is only planned
  bool norms_outputs = false;  ///< before they are added to the residual
};

struct ModelSpec {
  std::string model_type;
  int64_t vocab_size = 0;
  int64_t hidden_size = 0;
  std::vector<LayerSpec> layers;
  double norm_epsilon = 0;
  double norm_offset = 0;          ///< added to each norm's weight, which then starts at 0
  bool scales_embeddings = false;  ///< by the root of the hidden size
  double init_stddev = 0;
  bool tied_embeddings = false;
  std::optional<int64_t> pad_token;
  bool is_nested = false;          ///< it is the language model of a multimodal one
  std::string refusal;             ///< why our engine cannot train it; empty if it can
  std::vector<std::string> notes;  ///< where the counts depart from the config

  int64_t depth() const { return std::ssize(layers); }
  /// The first with experts, or else the first. Others differ at most in their window, their RoPE and in
  /// having a dense MLP.
  const LayerSpec& typical_layer() const {
    const auto found =
        std::ranges::find_if(layers, [](const LayerSpec& layer) { return layer.mlp.mixture.has_value(); });
    return found == layers.end() ? layers.front() : *found;
  }
  const std::optional<MixtureSpec>& mixture() const { return typical_layer().mlp.mixture; }
};

}  // namespace accelbench
