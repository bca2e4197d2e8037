#include "engine/model/mlp.hpp"

namespace accelbench {
namespace {

/// For a GEMM whose result is read at once, and so may lie anywhere.
ExpertRows in_passing(ExpertRows experts) {
  experts.may_replace_result = true;
  return experts;
}

}  // namespace

Mlp::Mlp(const Workspace& work, const FsdpUnits& units, int64_t layer)
    : work_(work),
      layer_(layer),
      spec_(work.job.model.spec.layers[layer].mlp),
      shared_(spec_.mixture ? work.experts.gated : work.dense),
      to_gate_up_(work, units, layer, Role::gate_up, Role::gate_up_bias),
      down_(work, units, layer, Role::down, Role::down_bias) {
  if (spec_.mixture) router_.emplace(work, units, layer);
}

Mlp::Activations Mlp::allocate(bool keeps_inputs) const {
  Activations kept{to_gate_up_.matrix(2 * spec_.intermediate_size), to_gate_up_.allocate(), down_.allocate(),
                   router_ ? router_->allocate(keeps_inputs) : Routes()};
  if (!keeps_inputs) return kept;
  // Dispatching again costs little, and the experts' inputs are many times a token's.
  if (!router_) to_gate_up_.keep_input(kept.for_gate_up, /*outlives_forward=*/false);
  down_.keep_input(kept.for_down, /*outlives_forward=*/false);
  return kept;
}

bool Mlp::lacks_input(const Activations& kept) const {
  const bool is_read =
      to_gate_up_.lacks_input(kept.for_gate_up) || (router_ && router_->lacks_input(kept.routes));
  return is_read && !kept.routes.for_logits.has_input();
}

void Mlp::activate(SiteKind kind, const Activations& kept, const Tensor& y) const {
  work_.backend.call(Swiglu{{Operation::swiglu, layer_, kind},
                            kept.gate_up,
                            y,
                            spec_.activation,
                            kept.routes.row_weights,
                            kept.routes.experts.rows});
}

Tensor Mlp::dispatched(OpSite site, const Tensor& by_token, const Activations& kept) const {
  if (!router_) return by_token;
  work_.backend.call(Dispatch{site, by_token, kept.routes.experts.rows, work_.experts.inputs});
  return work_.experts.inputs;
}

void Mlp::forward(SiteKind kind, Activations& kept, const Tensor& output) const {
  const Tensor& x = kept.input_or(work_.normed);
  if (router_) router_->forward(kind, x, kept.routes);
  const ExpertRows& experts = kept.routes.experts;
  to_gate_up_.forward(kind, dispatched({Operation::dispatch, layer_, kind}, x, kept), kept.for_gate_up,
                      kept.gate_up, experts);
  if (!output.defined() && !down_.has_adapters() && !kept.for_down.has_input()) return;
  const Tensor& activated = kept.for_down.input_or(shared_.activated);
  activate(kind, kept, activated);
  const bool combines = router_ && output.defined();
  const Tensor y = down_.forward(kind, activated, kept.for_down, combines ? work_.experts.outputs : output,
                                 in_passing(experts));
  if (combines) work_.backend.call(Combine{{Operation::combine, layer_, kind}, y, experts.rows, output});
}

void Mlp::backward(const Activations& kept, const Tensor& d_output, bool overwrite_weight_grads) const {
  const ExpertRows& experts = kept.routes.experts;
  const auto backward_of = [&](Operation operation) {
    return OpSite{operation, layer_}.in(Direction::backward);
  };
  if (down_.lacks_input(kept.for_down)) activate(SiteKind::recomputed, kept, shared_.activated);
  const Tensor d_activated = down_.backward(kept.for_down.input_or(shared_.activated), kept.for_down,
                                            dispatched(backward_of(Operation::combine), d_output, kept),
                                            shared_.d_activated, overwrite_weight_grads, in_passing(experts));
  work_.backend.call(SwigluBackward{{Operation::swiglu, layer_},
                                    d_activated,
                                    kept.gate_up,
                                    spec_.activation,
                                    kept.routes.row_weights,
                                    router_ ? work_.experts.row_weight_grads : Tensor(),
                                    experts.rows});
  const Tensor& x = kept.input_or(work_.normed);
  if (!router_) {
    to_gate_up_.backward(x, kept.for_gate_up, kept.gate_up, work_.d_normed, overwrite_weight_grads);
    return;
  }
  if (to_gate_up_.lacks_input(kept.for_gate_up))
    dispatched({Operation::dispatch, layer_, SiteKind::recomputed}, x, kept);
  const Tensor d_inputs =
      to_gate_up_.backward(work_.experts.inputs, kept.for_gate_up, kept.gate_up, work_.experts.outputs,
                           overwrite_weight_grads, in_passing(experts));
  router_->backward(x, kept.routes, work_.d_normed, overwrite_weight_grads);
  work_.backend.call(Combine{backward_of(Operation::dispatch), d_inputs, experts.rows, work_.d_normed,
                             /*accumulates=*/true});
}

}  // namespace accelbench
