#include "job/flops.hpp"

#include <algorithm>

namespace accelbench {

FlopsPerToken flops_per_token(const ModelConfig& config, int64_t seq_len, const std::optional<Lora>& lora) {
  const int64_t mlp_outputs =
      3 * config.mlp_width * std::max<int64_t>(config.active_experts, 1) + config.experts;
  const int64_t block_weights = config.width * (config.qkv_width() + config.query_width() + mlp_outputs);
  const auto weights = static_cast<double>(config.layers * block_weights + config.vocab * config.width);
  const double products =
      lora ? 4 * weights + 6 * static_cast<double>(config.layers * lora->parameters_per_layer(config))
           : 6 * weights;

  FlopsPerToken flops{products, products};
  for (const int64_t window : config.windows) {
    flops.causal += attention_flops_per_token(config, window, seq_len);
    flops.full += 2 * attention_flops_per_token(config, 0, seq_len);
  }
  return flops;
}

double attention_flops_per_token(const ModelConfig& config, int64_t window, int64_t seq_len) {
  const auto length = static_cast<double>(std::max<int64_t>(seq_len, 1));
  const double beyond_window = window == 0 ? 0 : std::max(length - static_cast<double>(window), 0.0);
  return 6 * static_cast<double>(config.query_width()) * (length - beyond_window * beyond_window / length);
}

}  // namespace accelbench
