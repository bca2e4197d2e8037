#include "engine/model/projection.hpp"

#include <ATen/ops/empty.h>

namespace accelbench {

Projection::Projection(const Workspace& work, const FsdpUnits& units, int64_t layer, Role role,
                       Role bias_role)
    : work_(work),
      site_{operation_by_role().at(role), layer},
      weight_(units.weight(layer + 1, role)),
      bias_(units.weight(layer + 1, bias_role)),
      lora_a_(units.weight(layer + 1, role, Part::adapter_a)),
      lora_b_(units.weights(layer + 1, role, Part::adapter_b)) {}

Tensor Projection::outputs_of(size_t adapter, const Tensor& matrix) const {
  return matrix.narrow(1, lora_b_[adapter].first_output, lora_b_[adapter].value.size(-2));
}

Tensor Projection::ranks_of(size_t adapter, const Tensor& low_rank) const {
  return low_rank.narrow(1, static_cast<int64_t>(adapter) * work_.job.lora->rank, work_.job.lora->rank);
}

void Projection::keep_input(SavedForBackward& saved, bool outlives_forward) const {
  if (!lacks_input(saved)) return;
  const int64_t inputs = weight_.value.size(-1);
  if (work_.job.execution.precision == Precision::fp8 && weight_.grad.defined()) {
    saved.x_transposed = work_.per_token({inputs}, 1, work_.fp8_type);
    saved.x_scale = at::empty({}, work_.options.dtype(at::kFloat));
  } else if (!outlives_forward) {
    saved.x = matrix(inputs);
  }
}

Tensor Projection::forward(SiteKind kind, const Tensor& x, const SavedForBackward& saved, Tensor y,
                           const ExpertRows& experts) const {
  Backend& backend = work_.backend;
  if (y.defined()) {
    y = backend
            .call(Linear{site_.as(kind), x, weight_.value, bias_.value, y, /*accumulate=*/false,
                         weight_.scale, saved.x_transposed, saved.x_scale, experts})
            .y;
  } else if (saved.x_transposed.defined()) {
    backend.call(Quantise{site_.as(kind), x, {}, saved.x_transposed, saved.x_scale});
  }
  if (!has_adapters()) return y;
  const OpSite site = site_.as(SiteKind::adapter);
  const ExpertRows in_place{experts.rows, experts.ends, experts.host_ends};
  const auto through = [&](const Weight& matrix, const Tensor& input, const Tensor& output, bool adds) {
    backend.call(Linear{.site = site,
                        .x = input,
                        .weight = matrix.value,
                        .y = output,
                        .accumulate = adds,
                        .experts = in_place});
  };
  through(lora_a_, x, saved.low_rank, /*adds=*/false);
  backend.call(Scale{site, saved.low_rank, work_.job.lora->scale()});
  for (size_t i = 0; y.defined() && i < lora_b_.size(); ++i)
    through(lora_b_[i], ranks_of(i, saved.low_rank), outputs_of(i, y), /*adds=*/true);
  return y;
}

Tensor Projection::backward(const Tensor& x, const SavedForBackward& saved, const Tensor& dy, Tensor dx,
                            bool overwrite_weight_grads, const ExpertRows& experts) const {
  Backend& backend = work_.backend;
  const LinearBackward op{.site = site_,
                          .dy = dy,
                          .x = saved.x_transposed.defined() ? saved.x_transposed.t() : x,
                          .weight = weight_.transposed.defined() ? weight_.transposed.t() : weight_.value,
                          .dx = dx,
                          .weight_grad = weight_.grad,
                          .bias_grad = bias_.grad,
                          .overwrite_weight_grad = overwrite_weight_grads,
                          .weight_scale = weight_.scale,
                          .x_scale = saved.x_scale,
                          .experts = experts};
  dx = backend.call(op).dx;
  if (!has_adapters()) return dx;
  const OpSite site = site_.as(SiteKind::adapter);
  const ExpertRows in_place{experts.rows, experts.ends, experts.host_ends};
  const auto through = [&](const Weight& matrix, const Tensor& input, const Tensor& d_output,
                           const Tensor& d_input, bool adds) {
    backend.call(LinearBackward{site,
                                d_output,
                                input,
                                matrix.value,
                                d_input,
                                matrix.grad,
                                {},
                                adds,
                                overwrite_weight_grads,
                                {},
                                {},
                                in_place});
  };
  const Tensor& low_rank = saved.low_rank;
  const Tensor d_low_rank = work_.d_low_rank.view(-1).narrow(0, 0, low_rank.numel()).view(low_rank.sizes());
  for (size_t i = 0; i < lora_b_.size(); ++i)
    through(lora_b_[i], ranks_of(i, low_rank), outputs_of(i, dy), ranks_of(i, d_low_rank), /*adds=*/false);
  backend.call(Scale{site.in(Direction::backward), d_low_rank, work_.job.lora->scale()});
  through(lora_a_, x, d_low_rank, dx, /*adds=*/true);
  return dx;
}

}  // namespace accelbench
