// The memory that a job needs on one device, worked out before anything is allocated.
#pragma once

#include <string>

#include "core/job.hpp"

namespace accelbench {

/// In bytes.
struct MemoryPlan {
  double weights;  ///< with the bf16 copy
  double gradients;
  double optimiser;
  double activations;
  double workspace;  ///< logits, the backward pass's buffers, temporaries and the runtime

  double total() const { return weights + gradients + optimiser + activations + workspace; }
};

MemoryPlan plan_memory(const Job& job, bool on_gpu);

/// A sentence on the changes of one option that would bring `job` within `available_bytes`.
std::string what_would_fit(const Job& job, bool on_gpu, double available_bytes);

}  // namespace accelbench
