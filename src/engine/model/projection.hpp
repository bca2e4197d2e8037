// A linear layer of a block, with its LoRA adapters if it has any.
#pragma once

#include "engine/model/stages.hpp"

namespace accelbench {

/// The Ops of a pass. What only helps to compute a tensor, or computes it again, is kept from the
/// fingerprint.
struct PassOps {
  Ops& watched;
  Ops& unwatched;
};

class Projection {
 public:
  Projection(const Job& job, const Stages& stages, Site site, Role role, Role bias_role);

  /// The width of `low_rank` below: 0 without adapters.
  int64_t low_rank_width() const { return down_.value.defined() ? down_.value.size(0) : 0; }
  /// Whether backward() reads its `x`.
  bool needs_input() const { return weight_.grad.defined() || down_.value.defined(); }

  /// Overwrites `low_rank`, for the backward pass. With no `y` it does nothing else.
  void forward(PassOps ops, const Tensor& x, const Tensor& low_rank, const Tensor& y) const;
  /// Overwrites `dx`, and the start of `scratch`, which is as large as `low_rank` or more.
  void backward(PassOps ops, const Tensor& dy, const Tensor& x, const Tensor& low_rank, const Tensor& scratch,
                const Tensor& dx) const;

 private:
  Site site_;
  Weight weight_;
  Weight bias_;
  Weight down_;              ///< the A matrices, one above the other
  std::vector<Weight> ups_;  ///< the B matrices
  double scale_;
};

}  // namespace accelbench
