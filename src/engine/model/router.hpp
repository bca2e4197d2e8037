// The router of a mixture of experts, and the load that all routers of a model put on their experts.
#pragma once

#include "engine/model/projection.hpp"

namespace accelbench {

/// What a router's forward pass leaves for the experts, and for its backward pass.
struct Routes {
  SavedForBackward for_logits;
  Tensor probabilities;
  Tensor picks;
  Tensor weights;
  Tensor row_weights;
  ExpertRows experts;
};

class Router {
 public:
  Router(const Workspace& work, const FsdpUnits& units, int64_t layer);

  Routes allocate(bool keeps_input) const;
  /// Whether backward() must be given `x`.
  bool lacks_input(const Routes& routes) const { return to_logits_.lacks_input(routes.for_logits); }

  void forward(SiteKind kind, const Tensor& x, Routes& routes) const;
  /// From the workspace's gradients of the rows' weights. Overwrites `dx`.
  void backward(const Tensor& x, const Routes& routes, const Tensor& dx, bool overwrite_weight_grads) const;

 private:
  const Workspace& work_;
  OpSite site_;
  const MixtureSpec& spec_;
  Projection to_logits_;
};

/// Transformers' load-balancing loss, over the real tokens of a micro-batch and all layers. As in TRL, a step
/// takes the mean over its micro-batches. Call it after the forward pass: it adds to the first of the batch's
/// losses, and leaves its gradient in the workspace.
void add_auxiliary_loss(const Workspace& work, const MicroBatch& batch, const Tensor& grad_scale);

}  // namespace accelbench
