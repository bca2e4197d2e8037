// The memory that a job needs on each device, worked out before anything is allocated.
#pragma once

#include "accelbench/hardware.hpp"
#include "job/job.hpp"

namespace accelbench {

/// An allowance for a GPU's context, which is part of the plan's `runtime`, and is taken before the first
/// question about free memory can be asked.
inline constexpr double kGpuContextBytes = 0.75 * 0x1p30;

/// In bytes, for one rank.
struct MemoryPlan {
  double weights;  ///< with the bf16 copy
  double gradients;
  double optimiser;
  double gathered;  ///< the two FSDP units that are whole at a time, when weights are sharded
  double activations;
  double workspace;  ///< logits, the backward pass's buffers and temporaries
  double audit;
  double runtime;  ///< the libraries themselves

  double model_state() const { return weights + gradients + optimiser; }
  double total() const { return model_state() + gathered + activations + workspace + audit + runtime; }
};

MemoryPlan plan_memory(const Job& job, bool on_gpu);
/// The allowance for the libraries, on each of that many ranks.
double runtime_bytes(int64_t ranks, bool on_gpu);

/// What a plan is held against on a GPU that has `free_bytes` beside its context. An idle one gets the figure
/// of its row in the hardware table, so that `plan` and a run give one verdict.
int64_t usable_gpu_bytes(const DeviceInfo& device, int64_t free_bytes, const std::optional<Accelerator>& row);

}  // namespace accelbench
