#include "job/job.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "util/text.hpp"

namespace accelbench {

std::string Job::parallel_name() const {
  return execution.parallel == Parallel::automatic ? "none" : name_of(execution.parallel);
}

std::string Job::strategy_label() const {
  return fmt::format(
      "{}{}", parallel_name(),
      execution.parallel == Parallel::hsdp ? fmt::format(" in groups of {}", topology.shard_size) : "");
}

std::string Job::placement_label() const {
  return topology.ranks == 1 ? "1 rank" : fmt::format("{} ranks, {}", topology.ranks, strategy_label());
}

std::string Job::recompute_name() const {
  const int64_t layers = recomputed_layers();
  return layers == 0 ? "none" : layers == model.spec.depth() ? "full" : std::to_string(layers);
}

double learning_rate(const OptimiserSettings& optimiser, int64_t step, int64_t total_steps) {
  const int64_t warmup = optimiser.lr_warmup;
  if (step < warmup) return optimiser.lr * static_cast<double>(step) / static_cast<double>(warmup);
  if (optimiser.schedule == Schedule::constant) return optimiser.lr;
  const double progress =
      static_cast<double>(step - warmup) / static_cast<double>(std::max<int64_t>(total_steps - warmup, 1));
  if (optimiser.schedule == Schedule::linear) return optimiser.lr * (1 - progress);
  return optimiser.lr * (1 + std::cos(std::numbers::pi * progress)) / 2;
}

std::string grouped_gemm_obstacle(const Job& job) {
  constexpr int64_t kMultiple = 8;
  constexpr int64_t kMostGroups = 1023;
  const MlpSpec& mlp = job.model.spec.typical_layer().mlp;
  if (mlp.experts() > kMostGroups) return fmt::format("it takes at most {} experts", kMostGroups);
  for (const auto& [what, size] :
       {std::pair("hidden_size", job.model.spec.hidden_size),
        {"the experts' intermediate size", mlp.intermediate_size},
        {"--lora-rank", job.lora && job.lora->adapts_mlp() ? job.lora->rank : 0}}) {
    if (size % kMultiple != 0)
      return fmt::format("it needs sizes divisible by {}, and {} is {}", kMultiple, what, size);
  }
  return "";
}

int64_t logit_chunk_tokens(const Job& job, bool on_gpu) {
  // Each chunk costs a pass over the head's gradient, so chunks are as large as 2^26 logits allow. That pass
  // outlasts a GPU's GEMM below about 1,200 tokens.
  constexpr uint64_t kChunkLogits = uint64_t{1} << 26;
  const uint64_t fewest = on_gpu ? 2048 : 128;
  const uint64_t tokens = std::bit_floor(std::max(kChunkLogits / job.model.spec.vocab_size, fewest));
  return std::min(static_cast<int64_t>(tokens), job.micro_batch_tokens());
}

}  // namespace accelbench
