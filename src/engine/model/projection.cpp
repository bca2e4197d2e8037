#include "engine/model/projection.hpp"

#include <ATen/ops/empty.h>

#include "engine/model/workspace.hpp"

namespace accelbench {
namespace {

Tensor outputs_of(const Weight& up, const Tensor& matrix) {
  return matrix.narrow(1, up.first_output, up.value.size(0));
}

Tensor ranks_of(const std::vector<Weight>& ups, size_t adapter, const Tensor& low_rank) {
  const int64_t rank = ups[adapter].value.size(1);
  return low_rank.narrow(1, static_cast<int64_t>(adapter) * rank, rank);
}

}  // namespace

Projection::Projection(const Job& job, const Stages& stages, Site site, Role role, Role bias_role)
    : job_(job),
      site_(site),
      weight_(stages.weight(site.layer + 1, role)),
      bias_(stages.weight(site.layer + 1, bias_role)),
      down_(stages.weight(site.layer + 1, role, Part::adapter_a)),
      ups_(stages.weights(site.layer + 1, role, Part::adapter_b)) {}

SavedForBackward Projection::allocate(const at::TensorOptions& options) const {
  return {.low_rank = token_matrix(job_, has_adapters() ? down_.value.size(0) : 0, options)};
}

void Projection::keep_input(SavedForBackward& saved, at::ScalarType fp8_type, bool outlives_forward) const {
  if (!lacks_input(saved)) return;
  const at::TensorOptions options = saved.low_rank.options();
  const int64_t width = weight_.value.size(1);
  if (job_.execution.precision == Precision::fp8 && weight_.grad.defined()) {
    saved.x_transposed = at::empty({width, job_.micro_batch_tokens()}, options.dtype(fp8_type));
    saved.x_scale = at::empty({}, options.dtype(at::kFloat));
  } else if (!outlives_forward) {
    saved.x = token_matrix(job_, width, options);
  }
}

// The adapters' products name no layer, which keeps them out of fp8.
void Projection::forward(PassOps ops, const Tensor& x, const SavedForBackward& saved, const Tensor& y) const {
  if (y.defined()) {
    ops.watched.linear({site_, x, weight_.value, bias_.value, y, /*accumulate=*/false, weight_.scale,
                        saved.x_transposed, saved.x_scale});
  } else if (saved.x_transposed.defined()) {
    ops.unwatched.quantise({x, {}, saved.x_transposed, saved.x_scale});
  }
  if (!has_adapters()) return;
  const Site site{site_.operation};
  ops.unwatched.linear({site, x, down_.value, {}, saved.low_rank});
  saved.low_rank.mul_(job_.lora->scale());
  for (size_t i = 0; y.defined() && i < ups_.size(); ++i) {
    ops.unwatched.linear({site,
                          ranks_of(ups_, i, saved.low_rank),
                          ups_[i].value,
                          {},
                          outputs_of(ups_[i], y),
                          /*accumulate=*/true});
  }
}

void Projection::backward(PassOps ops, const Tensor& x, const SavedForBackward& saved,
                          const ProjectionGradients& gradients) const {
  const auto& [dy, dx, scratch, overwrites] = gradients;
  ops.watched.linear_backward(
      {.site = site_,
       .dy = dy,
       .x = saved.x_transposed.defined() ? saved.x_transposed.t() : x,
       .weight = weight_.transposed.defined() ? weight_.transposed.t() : weight_.value,
       .dx = dx,
       .weight_grad = weight_.grad,
       .bias_grad = bias_.grad,
       .overwrite_weight_grad = overwrites,
       .weight_scale = weight_.scale,
       .x_scale = saved.x_scale});
  if (!has_adapters()) return;
  const Site site{site_.operation};
  const Tensor& low_rank = saved.low_rank;
  const Tensor d_low_rank = scratch.view(-1).narrow(0, 0, low_rank.numel()).view(low_rank.sizes());
  for (size_t i = 0; i < ups_.size(); ++i) {
    ops.unwatched.linear_backward({site,
                                   outputs_of(ups_[i], dy),
                                   ranks_of(ups_, i, low_rank),
                                   ups_[i].value,
                                   ranks_of(ups_, i, d_low_rank),
                                   ups_[i].grad,
                                   {},
                                   /*accumulate_dx=*/false,
                                   overwrites});
  }
  d_low_rank.mul_(job_.lora->scale());
  ops.unwatched.linear_backward(
      {site, d_low_rank, x, down_.value, dx, down_.grad, {}, /*accumulate_dx=*/true, overwrites});
}

}  // namespace accelbench
