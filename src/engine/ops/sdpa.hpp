// One way of calling LibTorch's scaled_dot_product_attention, forward and backward.
#pragma once

#include "core/job.hpp"
#include "engine/ops/ops.hpp"

namespace accelbench {

struct Sdpa {
  bool is_causal = true;  ///< false with a mask
  Tensor mask;
  bool repeats_kv_heads = false;

  /// The back end that forward() would use. Throws c10::Error if none that is enabled can serve.
  AttentionKernel back_end(const Attention& op) const;

  /// Records a small autograd graph in `op.kept`, which gives the backward pass of whichever back end ran.
  void forward(Attention& op) const;
  static void backward(Attention& op, const AttentionGradients& gradients);
};

}  // namespace accelbench
