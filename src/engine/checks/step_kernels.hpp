// The memory-bound kernels of a job at its own sizes, for `probe` to time. They are recorded from the model
// itself, run on tensors that have shapes and no memory.
#pragma once

#include "engine/ops/backend.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

/// Calls visit(op) for one at a time, with operands of its own on the device.
void for_each_step_kernel(const Job& job, const Runtime& runtime,
                          const std::function<void(const Op&)>& visit);

/// The same operation on operands of its own, with the same values and strides.
Op copy_of(const Op& op);

}  // namespace accelbench
