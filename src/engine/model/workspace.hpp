// The buffers that every block uses in turn, and the norm of the residual stream that works in them.
#pragma once

#include "engine/model/fsdp_units.hpp"

namespace accelbench {

/// Uninitialised, with a row for each token of a micro-batch.
Tensor token_matrix(const Job& job, int64_t width, const at::TensorOptions& options);

struct BlockWorkspace {
  BlockWorkspace(const Job& job, const at::TensorOptions& options);

  /// The norms' kernels always add to a gradient, so a frozen weight gets one that nothing reads.
  Tensor grad_of(const Weight& norm) const {
    return norm.grad.defined() ? norm.grad : unread_grad.narrow(0, 0, norm.value.numel());
  }

  Tensor cos;
  Tensor sin;
  Tensor branch;  ///< the output of an attention or MLP branch, until the next norm adds it to the stream
  Tensor normed;  ///< this and the next serve where a block does not keep its own
  Tensor activated;
  Tensor d_stream;  ///< the gradient of the residual stream
  Tensor d_normed;
  Tensor d_qkv;
  Tensor d_normed_qk;  ///< only with Q/K norm
  Tensor d_attention;
  Tensor d_activated;
  Tensor d_low_rank;
  Tensor unread_grad;
};

/// What the backward pass of a norm of the stream needs.
struct NormInput {
  NormInput(const Job& job, const at::TensorOptions& options);

  Tensor values;
  Tensor rstd;
};

struct StreamNorm {
  /// Normalises `stream` plus the workspace's branch into `y`. With no `stream`, `input` has that sum.
  void forward(Ops& ops, const Tensor& stream, const NormInput& input, const BlockWorkspace& work,
               const Tensor& y) const;
  /// From the workspace's d_normed into its d_stream.
  void backward(Ops& ops, const NormInput& input, const BlockWorkspace& work, bool accumulate) const;

  Site site;
  Weight weight;
  double epsilon;
};

}  // namespace accelbench
