// Clipping by the global norm, then AdamW, all on the device.
#pragma once

#include "engine/model/parameters.hpp"
#include "kernels/kernel_set.hpp"

namespace accelbench {

/// For update `step`, counted from 0.
kernels::AdamFactors adam_factors(const Job& job, int64_t step);

/// Updates the weights and zeroes the gradients. Returns the gradient's norm before clipping.
Tensor apply_update(Ops& ops, const std::vector<ParameterGroup>& groups, const Tensor& factors,
                    double clip_grad);

}  // namespace accelbench
