// A block's gated MLP, or its mixture of them. There, each pick has a row of its own, and is weighed before
// the last GEMM, so that the backward pass needs no expert's output.
#pragma once

#include "engine/model/router.hpp"

namespace accelbench {

class Mlp {
 public:
  struct Activations {
    /// Where the MLP's input is to be written.
    const Tensor& input_or(const Tensor& shared) const {
      return (routes.experts ? routes.for_logits : for_gate_up).input_or(shared);
    }

    Tensor gate_up;
    SavedForBackward for_gate_up;
    SavedForBackward for_down;
    Routes routes;  ///< empty in a dense MLP
  };

  Mlp(const Workspace& work, const FsdpUnits& units, int64_t layer);

  Activations allocate(bool keeps_inputs) const;
  /// Whether backward() needs the input in the workspace's `normed`.
  bool lacks_input(const Activations& kept) const;

  /// With no `output` it stops as soon as the activations are there.
  void forward(SiteKind kind, Activations& kept, const Tensor& output) const;
  /// Into the workspace's d_normed.
  void backward(const Activations& kept, const Tensor& d_output, bool overwrite_weight_grads) const;

 private:
  void activate(SiteKind kind, const Activations& kept, const Tensor& y) const;
  /// `by_token` as the GEMMs take it: itself, or a copy for each pick.
  Tensor dispatched(OpSite site, const Tensor& by_token, const Activations& kept) const;

  const Workspace& work_;
  int64_t layer_;
  const MlpSpec& spec_;
  const GatedBuffers& shared_;
  std::optional<Router> router_;
  Projection to_gate_up_;
  Projection down_;
};

}  // namespace accelbench
