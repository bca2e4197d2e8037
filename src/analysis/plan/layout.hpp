// How Megatron, torchtitan and bitsandbytes divide and shrink a job. Our engine does none of it.
#pragma once

#include "accelbench/error.hpp"
#include "job/job.hpp"

namespace accelbench {

/// How the frozen matrices of the layers are stored under LoRA.
enum class BaseWeights { unquantised, fp8, nf4 };

/// bitsandbytes keeps an fp32 scale for each 256 elements of a moment.
inline constexpr double k8BitMomentBytes = 1 + 4.0 / 256;

/// Ranks are numbered as Megatron's: by tensor first, then by context, data and pipeline.
struct ParallelLayout {
  int64_t tensor = 1;  ///< with sequence parallelism
  int64_t pipeline = 1;
  int64_t virtual_stages = 1;  ///< of each pipeline rank
  int64_t context = 1;
  int64_t expert = 1;                  ///< among the context and data ranks
  bool distributed_optimiser = false;  ///< ZeRO-1
  bool adam_8bit = false;
  BaseWeights base = BaseWeights::unquantised;

  bool operator==(const ParallelLayout&) const = default;
  /// Whether it is data parallelism alone, as our engine has it.
  bool is_plain() const { return *this == ParallelLayout(); }
  /// The ranks that work on one sample.
  int64_t model_ranks() const { return tensor * pipeline * context; }
};

struct PlannedJob {
  Job job;  ///< its topology has only the data-parallel ranks
  ParallelLayout layout;

  int64_t devices() const { return job.topology.ranks * layout.model_ranks(); }
  bool runs_on_our_engine() const { return layout.is_plain() && job.model.spec.refusal.empty(); }
  bool is_sharded() const {
    return job.execution.parallel == Parallel::fsdp || job.execution.parallel == Parallel::hsdp;
  }
  /// The ranks that compute with the same weights, and those among them that hold one copy between them.
  int64_t copies(bool of_experts) const {
    return job.topology.ranks * layout.context / (of_experts ? layout.expert : 1);
  }
  int64_t shards(bool of_experts) const {
    return is_sharded() ? job.topology.shard_size * layout.context / (of_experts ? layout.expert : 1) : 1;
  }
  /// Of a micro-batch, between two layers on one device.
  double rank_tokens() const {
    return static_cast<double>(job.micro_batch_tokens()) /
           static_cast<double>(layout.tensor * layout.context);
  }
  double recomputed_share() const {
    return static_cast<double>(job.recomputed_layers()) / static_cast<double>(job.model.spec.depth());
  }

  /// Such as "TP4 PP2 ddp, ZeRO-1, recompute 12".
  std::string label() const;
  /// The options that set the layout, the strategy, the micro-batch and the recomputation.
  std::string options() const;
};

/// Why the model, the batch or the strategy cannot be laid out so.
std::optional<BadOption> layout_fault(const PlannedJob& planned);

/// Null for a plain one.
Json layout_json(const PlannedJob& planned);

}  // namespace accelbench
