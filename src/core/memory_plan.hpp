// The memory that a job needs on each device, worked out before anything is allocated.
#pragma once

#include "core/job.hpp"

namespace accelbench {

/// In bytes, for one rank.
struct MemoryPlan {
  double weights;  ///< with the bf16 copy
  double gradients;
  double optimiser;
  double gathered;  ///< the two stages that are whole at a time, when weights are sharded
  double activations;
  double workspace;  ///< logits, the backward pass's buffers and temporaries
  double runtime;    ///< the libraries themselves

  double model_state() const { return weights + gradients + optimiser; }
  double total() const { return model_state() + gathered + activations + workspace + runtime; }
};

MemoryPlan plan_memory(const Job& job, bool on_gpu);

}  // namespace accelbench
