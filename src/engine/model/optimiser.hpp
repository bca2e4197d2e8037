// Clipping by the global norm, then AdamW on this rank's shards, all on the device.
#pragma once

#include "engine/model/weight_sketches.hpp"
#include "kernels/kernel_set.hpp"

namespace accelbench {

/// For update `step`, counted from 0.
kernels::AdamFactors adam_factors(const Job& job, int64_t step);

/// Of this rank's shards of the gradient, into one fp64 value. `squares` has an fp32 value for each group,
/// which stays 0 for a frozen one.
void sum_gradient_squares(Backend& backend, const std::vector<ParameterGroup>& groups, const Tensor& squares,
                          Tensor total);

/// What clipping multiplies a gradient of this norm by, as one fp32 value.
Tensor clip_factor(const Tensor& norm, double clip_grad);

/// Updates the weights and their copies. `sketches` may be null.
void apply_update(Backend& backend, const std::vector<ParameterGroup>& groups, const Tensor& factors,
                  const Tensor& clip, WeightSketches* sketches);

}  // namespace accelbench
