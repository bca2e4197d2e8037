// A linear layer of a block, with its LoRA adapters if it has any.
#pragma once

#include "engine/model/fsdp_units.hpp"

namespace accelbench {

/// The Ops of a pass. What only helps to compute a tensor, or computes it again, is kept from the
/// fingerprint.
struct PassOps {
  Ops& watched;
  Ops& unwatched;
};

/// What a projection's forward pass leaves for its backward pass.
struct SavedForBackward {
  bool has_input() const { return x.defined() || x_transposed.defined(); }
  /// Where the projection's input is to be written.
  const Tensor& input_or(const Tensor& shared) const { return x.defined() ? x : shared; }

  Tensor low_rank;
  Tensor x;
  Tensor x_transposed;  ///< in fp8, in place of x
  Tensor x_scale;
};

/// The buffers of a backward pass.
struct ProjectionGradients {
  Tensor dy;
  Tensor dx;       ///< overwritten
  Tensor scratch;  ///< as large as the saved `low_rank`, or more
  bool overwrite_weight_grads;
};

class Projection {
 public:
  Projection(const Job& job, const Stages& stages, Site site, Role role, Role bias_role);

  bool has_adapters() const { return down_.value.defined(); }
  /// Whether backward() must be given `x`.
  bool lacks_input(const SavedForBackward& saved) const {
    return (weight_.grad.defined() || has_adapters()) && !saved.has_input();
  }

  SavedForBackward allocate(const at::TensorOptions& options) const;
  /// Gives `saved` room for the input, if backward() reads that: in `fp8_type` where it is multiplied so, and
  /// otherwise as it is, unless it `outlives_forward` anyway.
  void keep_input(SavedForBackward& saved, at::ScalarType fp8_type, bool outlives_forward) const;

  /// With no `y` it only fills `saved`.
  void forward(PassOps ops, const Tensor& x, const SavedForBackward& saved, const Tensor& y) const;
  void backward(PassOps ops, const Tensor& x, const SavedForBackward& saved,
                const ProjectionGradients& gradients) const;

 private:
  const Job& job_;
  Site site_;
  Weight weight_;
  Weight bias_;
  Weight down_;              ///< the A matrices, one above the other
  std::vector<Weight> ups_;  ///< the B matrices
};

}  // namespace accelbench
