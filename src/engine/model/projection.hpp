// A linear layer of a block, or one for each expert, with its LoRA adapters if it has any.
#pragma once

#include "engine/model/workspace.hpp"

namespace accelbench {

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

class Projection {
 public:
  Projection(const Workspace& work, const FsdpUnits& units, int64_t layer, Role role, Role bias_role);

  bool has_adapters() const { return lora_a_.value.defined(); }
  /// Whether backward() must be given `x`.
  bool lacks_input(const SavedForBackward& saved) const {
    return (weight_.grad.defined() || has_adapters()) && !saved.has_input();
  }

  /// With as many rows as its input.
  Tensor matrix(int64_t columns) const {
    return weight_.value.dim() == 3 ? work_.per_pick({columns}) : work_.matrix(columns);
  }
  SavedForBackward allocate() const { return {matrix(has_adapters() ? lora_a_.value.size(-2) : 0)}; }
  /// Gives `saved` room for the input, if backward() reads that: in fp8 where it is multiplied so, and
  /// otherwise as it is, unless it `outlives_forward` anyway.
  void keep_input(SavedForBackward& saved, bool outlives_forward) const;

  /// With no `y` it only fills `saved`. Both return their result, which is in `y` or `dx` unless `experts`
  /// lets the backend replace that.
  Tensor forward(SiteKind kind, const Tensor& x, const SavedForBackward& saved, Tensor y,
                 const ExpertRows& experts = {}) const;
  Tensor backward(const Tensor& x, const SavedForBackward& saved, const Tensor& dy, Tensor dx,
                  bool overwrite_weight_grads, const ExpertRows& experts = {}) const;

 private:
  /// The columns of one adapter's B matrix, among those of the output and among the low-rank ones.
  Tensor outputs_of(size_t adapter, const Tensor& matrix) const;
  Tensor ranks_of(size_t adapter, const Tensor& low_rank) const;

  const Workspace& work_;
  OpSite site_;
  Weight weight_;
  Weight bias_;
  Weight lora_a_;  ///< the A matrices, one above the other
  std::vector<Weight> lora_b_;
};

}  // namespace accelbench
