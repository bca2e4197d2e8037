#include "engine/model/optimiser.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/ones_like.h>

#include <cmath>

namespace accelbench {

kernels::AdamFactors adam_factors(const Job& job, int64_t step) {
  const double rate = learning_rate(job.optimiser, step, job.total_steps);
  const auto debias = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step + 1)); };
  return {.decay = static_cast<float>(1 - rate * job.optimiser.weight_decay),
          .step_size = static_cast<float>(rate / debias(OptimiserSettings::kBeta1)),
          .inv_sqrt_debias = static_cast<float>(1 / std::sqrt(debias(OptimiserSettings::kBeta2)))};
}

Tensor apply_update(Ops& ops, const std::vector<ParameterGroup>& groups, const Tensor& factors,
                    double clip_grad) {
  const Tensor squares = at::empty({std::ssize(groups)}, factors.options());
  for (int64_t i = 0; i < std::ssize(groups); ++i) ops.sum_squares(groups[i].grad, squares[i]);
  Tensor norm = squares.sum().sqrt();

  // As torch.nn.utils.clip_grad_norm_ does it.
  const Tensor clip =
      clip_grad > 0 ? ((norm + 1e-6).reciprocal() * clip_grad).clamp_max(1) : at::ones_like(norm);
  for (const ParameterGroup& group : groups) {
    ops.adamw(
        {group.master, group.grad, group.first_moment, group.second_moment, group.bf16_copy, factors, clip});
    group.grad.zero_();
  }
  return norm;
}

}  // namespace accelbench
