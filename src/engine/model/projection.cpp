#include "engine/model/projection.hpp"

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
    : site_(site),
      weight_(stages.weight(site.layer + 1, role)),
      bias_(stages.weight(site.layer + 1, bias_role)),
      down_(stages.weight(site.layer + 1, role, Part::adapter_a)),
      ups_(stages.weights(site.layer + 1, role, Part::adapter_b)),
      scale_(job.lora ? job.lora->scale() : 0) {}

// The adapters' products name no layer, which keeps them out of fp8.
void Projection::forward(PassOps ops, const Tensor& x, const Tensor& low_rank, const Tensor& y) const {
  if (y.defined()) ops.watched.linear({site_, x, weight_.value, bias_.value, y});
  if (ups_.empty()) return;
  const Site site{site_.operation};
  ops.unwatched.linear({site, x, down_.value, {}, low_rank});
  low_rank.mul_(scale_);
  for (size_t i = 0; y.defined() && i < ups_.size(); ++i) {
    ops.unwatched.linear(
        {site, ranks_of(ups_, i, low_rank), ups_[i].value, {}, outputs_of(ups_[i], y), /*accumulate=*/true});
  }
}

void Projection::backward(PassOps ops, const Tensor& dy, const Tensor& x, const Tensor& low_rank,
                          const Tensor& scratch, const Tensor& dx) const {
  ops.watched.linear_backward({site_, dy, x, weight_.value, dx, weight_.grad, bias_.grad});
  if (ups_.empty()) return;
  const Site site{site_.operation};
  const Tensor d_low_rank = scratch.view(-1).narrow(0, 0, low_rank.numel()).view(low_rank.sizes());
  for (size_t i = 0; i < ups_.size(); ++i) {
    ops.unwatched.linear_backward({site, outputs_of(ups_[i], dy), ranks_of(ups_, i, low_rank), ups_[i].value,
                                   ranks_of(ups_, i, d_low_rank), ups_[i].grad});
  }
  d_low_rank.mul_(scale_);
  ops.unwatched.linear_backward(
      {site, d_low_rank, x, down_.value, dx, down_.grad, {}, /*accumulate_dx=*/true});
}

}  // namespace accelbench
