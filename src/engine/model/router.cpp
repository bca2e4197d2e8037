#include "engine/model/router.hpp"

#include <ATen/ops/empty.h>

#include "engine/ops/expert_gemms.hpp"

namespace accelbench {

Router::Router(const Workspace& work, const FsdpUnits& units, int64_t layer)
    : work_(work),
      site_{Operation::routing, layer},
      spec_(*work.job.model.spec.layers[layer].mlp.mixture),
      to_logits_(work, units, layer, Role::router, Role::router_bias) {}

Routes Router::allocate(bool keeps_input) const {
  Routes routes{.for_logits = to_logits_.allocate(),
                .probabilities = work_.matrix(spec_.experts, at::kFloat),
                .picks = work_.matrix(spec_.active_experts, at::kInt),
                .weights = work_.matrix(spec_.active_experts, at::kFloat),
                .row_weights = work_.per_pick({}, at::kFloat),
                .experts = {work_.matrix(spec_.active_experts, at::kInt),
                            at::empty({spec_.experts}, work_.options.dtype(at::kInt))}};
  if (keeps_input) to_logits_.keep_input(routes.for_logits, /*outlives_forward=*/false);
  return routes;
}

void Router::forward(SiteKind kind, const Tensor& x, Routes& routes) const {
  const ExpertBuffers& shared = work_.experts;
  to_logits_.forward(kind, x, routes.for_logits, shared.logits);
  work_.backend.call(Route{site_.as(kind), shared.logits, spec_.normalises,
                           work_.job.routing == Routing::balanced, routes.probabilities, routes.picks,
                           routes.weights});
  ExpertRows& experts = routes.experts;
  work_.backend.call(SortPicks{site_.as(kind), routes.picks, routes.weights, routes.probabilities,
                               shared.is_real, experts.rows, experts.ends, routes.row_weights,
                               shared.load[site_.layer]});
  if (shared.gemms == ExpertGemms::loop) experts.host_ends = read_ends(experts.ends, experts.rows.numel());
}

void Router::backward(const Tensor& x, const Routes& routes, const Tensor& dx,
                      bool overwrite_weight_grads) const {
  const ExpertBuffers& shared = work_.experts;
  work_.backend.call(RouteBackward{site_, spec_.normalises, routes.probabilities, routes.picks,
                                   routes.weights, routes.experts.rows, shared.row_weight_grads,
                                   shared.probability_grad, shared.is_real, shared.logits});
  to_logits_.backward(x, routes.for_logits, shared.logits, dx, overwrite_weight_grads);
}

void add_auxiliary_loss(const Workspace& work, const MicroBatch& batch, const Tensor& grad_scale) {
  const ExpertBuffers& shared = work.experts;
  if (!shared.probability_grad.defined() || shared.load.is_meta()) return;
  const MixtureSpec& spec = *work.job.model.spec.mixture();
  const Tensor pooled = shared.load.sum(0, /*keepdim=*/false, at::kDouble);
  const Tensor rows = (pooled[0].sum() / spec.active_experts).clamp_min(1);
  const Tensor weight = batch.even_targets * (spec.aux_loss_weight * static_cast<double>(spec.experts));
  const Tensor slope = pooled[0] * (weight / rows.square());
  batch.losses[0].add_((slope * pooled[1]).sum());
  shared.probability_grad.copy_(slope * grad_scale);
}

}  // namespace accelbench
