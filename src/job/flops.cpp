#include "job/flops.hpp"

#include <algorithm>

#include "job/parameters.hpp"

namespace accelbench {

FlopsPerToken flops_per_token(const ModelSpec& model, int64_t seq_len, const std::optional<Lora>& lora) {
  const double gemms = layer_gemm_flops_per_token(model, lora) + head_flops_per_token(model, lora);
  const FlopsPerToken attention = attention_flops_per_token(model, seq_len);
  return {gemms + attention.causal, gemms + attention.full};
}

double layer_gemm_flops_per_token(const ModelSpec& model, const std::optional<Lora>& lora) {
  int64_t weights = 0;
  for (const LayerSpec& layer : model.layers) weights += gemm_weights(model, layer);
  return static_cast<double>(lora ? 4 * weights + 6 * active_adapter_parameter_count(model, *lora)
                                  : 6 * weights);
}

double head_flops_per_token(const ModelSpec& model, const std::optional<Lora>& lora) {
  return static_cast<double>((lora ? 4 : 6) * model.vocab_size * model.hidden_size);
}

FlopsPerToken attention_flops_per_token(const ModelSpec& model, int64_t seq_len) {
  FlopsPerToken flops{};
  for (const LayerSpec& layer : model.layers) {
    const int64_t size = (layer.attention.q_size() + layer.attention.out_size()) / 2;
    flops.causal += attention_flops_per_token(size, layer.attention.window, seq_len);
    flops.full += 2 * attention_flops_per_token(size, 0, seq_len);
  }
  return flops;
}

double attention_flops_per_token(int64_t q_size, int64_t window, int64_t seq_len) {
  const auto length = static_cast<double>(std::max<int64_t>(seq_len, 1));
  const double beyond_window = window == 0 ? 0 : std::max(length - static_cast<double>(window), 0.0);
  return 6 * static_cast<double>(q_size) * (length - beyond_window * beyond_window / length);
}

}  // namespace accelbench
