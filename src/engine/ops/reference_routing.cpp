#include "engine/ops/reference_routing.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/zeros_like.h>

#include "engine/ops/gemms.hpp"

namespace accelbench {
namespace {

Tensor as_index(const Tensor& x) { return x.to(at::kLong); }
Tensor counting(const Tensor& like) {
  return at::arange(like.numel(), like.options().dtype(at::kLong)).view(like.sizes());
}

}  // namespace

void ReferenceRouting::compute(const Route& op) {
  const Tensor logits = op.logits.to(sum_type(op.logits));
  const Tensor chosen =
      op.is_balanced ? counting(op.picks).remainder(logits.size(1))
                     : logits.argsort(/*stable=*/true, 1, /*descending=*/true).narrow(1, 0, op.picks.size(1));
  const Tensor picks = std::get<0>(chosen.sort(1));
  op.probabilities.copy_(logits.softmax(1));
  op.picks.copy_(picks);
  op.weights.copy_(op.normalises ? logits.gather(1, picks).softmax(1) : op.probabilities.gather(1, picks));
}

void ReferenceRouting::compute(const SortPicks& op) {
  const Tensor order = op.picks.flatten().argsort(/*stable=*/true, 0, /*descending=*/false);
  op.rows.view(-1).copy_(order.argsort());
  op.row_weights.copy_(op.weights.flatten().index_select(0, order));
  const Tensor is_picked = at::zeros_like(op.probabilities).scatter_(1, as_index(op.picks), 1);
  op.ends.copy_(is_picked.sum(0, false, at::kLong).cumsum(0));
  const Tensor is_padding = op.is_real.eq(0).unsqueeze(1);
  op.load[0].copy_(is_picked.masked_fill(is_padding, 0).sum(0));
  op.load[1].copy_(op.probabilities.masked_fill(is_padding, 0).sum(0));
}

void ReferenceRouting::compute(const Dispatch& op) {
  for (const Tensor& rows : as_index(op.rows).unbind(1)) op.y.index_copy_(0, rows, op.x);
}

void ReferenceRouting::compute(const Combine& op) {
  const Tensor sum = at::zeros_like(op.y, sum_type(op.y));
  for (const Tensor& rows : as_index(op.rows).unbind(1)) sum.add_(op.x.index_select(0, rows));
  op.y.copy_(op.accumulates ? sum + op.y : sum);
}

void ReferenceRouting::compute(const RouteBackward& op) {
  const auto through_softmax = [](const Tensor& softmax, const Tensor& grad) {
    return softmax * (grad - (softmax * grad).sum(1, /*keepdim=*/true));
  };
  const auto at_picks = [&](const Tensor& values) {
    return at::zeros_like(op.probabilities).scatter_(1, as_index(op.picks), values);
  };
  const Tensor d_weights = op.row_weight_grads.take(as_index(op.rows));
  const Tensor d_logits = op.normalises ? at_picks(through_softmax(op.weights, d_weights))
                                        : through_softmax(op.probabilities, at_picks(d_weights));
  if (op.probability_grad.defined())
    d_logits.add_(through_softmax(op.probabilities, op.is_real.unsqueeze(1) * op.probability_grad));
  op.d_logits.copy_(d_logits);
}

}  // namespace accelbench
