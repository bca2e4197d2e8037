// A decoder of the Llama family, reduced to what defines its mathematics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelbench {

enum class RopeScaling { none, linear, llama3 };

struct RopeConfig {
  double theta = 10000;
  RopeScaling scaling = RopeScaling::none;
  double factor = 1;
  // For llama3 scaling only.
  double low_freq_factor = 0;
  double high_freq_factor = 0;
  int64_t original_context = 0;
};

struct ModelConfig {
  std::string model_type;
  int64_t vocab = 0;
  int64_t width = 0;
  int64_t mlp_width = 0;
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  double norm_epsilon = 0;
  double init_stddev = 0;
  RopeConfig rope;
  bool tied_embeddings = false;
  bool qkv_bias = false;
  bool attention_out_bias = false;
  bool mlp_bias = false;
  bool qk_norm = false;
  std::optional<int64_t> pad_token;
  /// For each layer, how many tokens a query sees, itself included. 0 is all of them.
  std::vector<int64_t> windows;
  /// A mixture of experts, which can be planned but not trained. 0 for a dense model.
  int64_t experts = 0;
  int64_t active_experts = 0;

  int64_t query_width() const { return heads * head_dim; }
  int64_t qkv_width() const { return (heads + 2 * kv_heads) * head_dim; }
};

}  // namespace accelbench
