#include "core/job.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace accelbench {

double learning_rate(const OptimiserSettings& optimiser, int64_t step, int64_t total_steps) {
  const int64_t warmup = optimiser.lr_warmup;
  if (step < warmup) return optimiser.lr * static_cast<double>(step) / static_cast<double>(warmup);
  if (optimiser.schedule == Schedule::constant) return optimiser.lr;
  const double progress =
      static_cast<double>(step - warmup) / static_cast<double>(std::max<int64_t>(total_steps - warmup, 1));
  if (optimiser.schedule == Schedule::linear) return optimiser.lr * (1 - progress);
  return optimiser.lr * (1 + std::cos(std::numbers::pi * progress)) / 2;
}

double default_learning_rate(const ModelConfig& config) {
  constexpr double kTinyRate = 7e-4;
  constexpr double kTinyWidth = 64;
  return kTinyRate * std::min(1.0, kTinyWidth / static_cast<double>(config.width));
}

int64_t logit_chunk_tokens(const Job& job) {
  // Each chunk costs a pass over the head's gradient, so chunks are as large as 2^26 logits allow.
  constexpr uint64_t kChunkLogits = uint64_t{1} << 26;
  constexpr uint64_t kFewestTokens = 128;
  const uint64_t tokens = std::bit_floor(std::max(kChunkLogits / job.model.config.vocab, kFewestTokens));
  return std::min(static_cast<int64_t>(tokens), job.micro_batch_tokens());
}

}  // namespace accelbench
