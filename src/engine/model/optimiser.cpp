#include "engine/model/optimiser.hpp"

#include <ATen/ops/ones_like.h>
#include <ATen/ops/sum.h>

#include <cmath>

namespace accelbench {

kernels::AdamFactors adam_factors(const Job& job, int64_t step) {
  const double rate = learning_rate(job.optimiser, step, job.total_steps);
  const auto debias = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step + 1)); };
  return {.decay = static_cast<float>(1 - rate * job.optimiser.weight_decay),
          .step_size = static_cast<float>(rate / debias(OptimiserSettings::kBeta1)),
          .inv_sqrt_debias = static_cast<float>(1 / std::sqrt(debias(OptimiserSettings::kBeta2)))};
}

void sum_gradient_squares(Backend& backend, const std::vector<ParameterGroup>& groups, const Tensor& squares,
                          Tensor total) {
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    if (!groups[i].layout.is_frozen) backend.call(SumSquares{groups[i].site(), groups[i].grad, squares[i]});
  }
  at::sum_out(total, squares, at::IntArrayRef{0}, /*keepdim=*/false, at::kDouble);
}

// As torch.nn.utils.clip_grad_norm_ does it.
Tensor clip_factor(const Tensor& norm, double clip_grad) {
  return (clip_grad > 0 ? ((norm + 1e-6).reciprocal() * clip_grad).clamp_max(1) : at::ones_like(norm))
      .to(at::kFloat);
}

void apply_update(Backend& backend, const std::vector<ParameterGroup>& groups, const Tensor& factors,
                  const Tensor& clip, WeightSketches* sketches) {
  for (const ParameterGroup& group : groups) {
    if (group.layout.is_frozen) continue;
    const auto update = [&] {
      backend.call(AdamW{group.site(), group.master, group.grad, group.first_moment, group.second_moment,
                         group.fp8.empty() ? group.bf16_copy : Tensor(), factors, clip});
    };
    if (sketches != nullptr) {
      sketches->add_update(group, update);
    } else {
      update();
    }
    if (!group.fp8.empty()) refresh_copies(group, backend);
  }
}

}  // namespace accelbench
