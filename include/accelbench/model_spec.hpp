// A decoder of the Llama family, reduced to what defines its mathematics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelbench {

enum class RopeScaling { none, linear, llama3 };

struct RopeSpec {
  double theta = 10000;
  RopeScaling scaling = RopeScaling::none;
  double factor = 1;
  // For llama3 scaling only.
  double low_freq_factor = 0;
  double high_freq_factor = 0;
  int64_t original_context = 0;

  bool operator==(const RopeSpec&) const = default;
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

  int64_t q_size() const { return heads * head_dim; }
  int64_t kv_size() const { return kv_heads * head_dim; }
  int64_t qkv_size() const { return q_size() + 2 * kv_size(); }
};

/// SwiGLU. With several experts it can be planned, but not trained.
struct MlpSpec {
  int64_t intermediate_size = 0;
  bool bias = false;
  bool has_router = false;
  int64_t experts = 1;
  int64_t active_experts = 1;
};

struct LayerSpec {
  AttentionSpec attention;
  MlpSpec mlp;
};

struct ModelSpec {
  std::string model_type;
  int64_t vocab_size = 0;
  int64_t hidden_size = 0;
  std::vector<LayerSpec> layers;
  double norm_epsilon = 0;
  double init_stddev = 0;
  bool tied_embeddings = false;
  std::optional<int64_t> pad_token;

  int64_t depth() const { return std::ssize(layers); }
  /// For the sizes, which the layers of every supported family share. They differ only in their windows.
  const LayerSpec& typical_layer() const { return layers.front(); }
};

}  // namespace accelbench
