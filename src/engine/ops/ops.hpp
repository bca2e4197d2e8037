// The operations that the model is written in. Results go into tensors that the caller owns.
// A matrix is [tokens, width]. An undefined tensor stands for an operand that is absent.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "job/fingerprint.hpp"

namespace accelbench {

using at::Tensor;

struct Embedding {
  Tensor ids;
  Tensor table;
  Tensor y;
};

/// Adds to `table_grad`, but for the row `padding_id` (-1: none).
struct EmbeddingBackward {
  Tensor sorted_ids;  ///< by a stable sort
  Tensor positions;   ///< the row of dy that each of those came from
  Tensor dy;
  int64_t padding_id;
  Tensor table_grad;
};

/// RMSNorm over the last dimension of a matrix or of [tokens, heads, width]. With a `branch`, it is of
/// x + branch, which is also stored in `sum`.
struct Norm {
  Site site;
  Tensor x;
  Tensor branch;
  Tensor weight;
  double epsilon;
  Tensor sum;
  Tensor y;
  Tensor rstd;  ///< fp32, as x with a last dimension of 1
};

/// `x` is what was normalised. Adds to `weight_grad`.
struct NormBackward {
  Site site;
  Tensor dy;
  Tensor x;
  Tensor weight;
  Tensor rstd;
  Tensor dx;
  bool accumulate_dx;
  Tensor weight_grad;
};

/// y = x weight^T + bias. Rows of x and y may have gaps between them.
struct Linear {
  Site site;
  Tensor x;
  Tensor weight;
  Tensor bias;
  Tensor y;
  bool accumulate = false;  ///< adds to y; only without a bias
  Tensor weight_scale;      ///< of a weight that is already in fp8
  Tensor x_transposed;  ///< in fp8, this and the next are overwritten with x as the backward pass takes it
  Tensor x_scale;
};

/// Adds to the gradient of the bias, and to that of the weight unless `overwrite_weight_grad`. Without a
/// `weight_grad` it does not read `x`.
struct LinearBackward {
  Site site;
  Tensor dy;
  Tensor x;
  Tensor weight;
  Tensor dx;
  Tensor weight_grad;
  Tensor bias_grad;
  bool accumulate_dx = false;
  bool overwrite_weight_grad = false;
  Tensor weight_scale;  ///< these two are of operands that are already in fp8, and column-major
  Tensor x_scale;
};

/// In place, unless there are `sources`. `inverse` is the backward pass.
struct Rope {
  Site site;
  Tensor x;    ///< [tokens, heads, head_dim]
  Tensor cos;  ///< fp32 [seq_len, head_dim / 2]
  Tensor sin;
  bool inverse;
  /// Read in place of x: the first has x's first heads, and so on.
  std::vector<Tensor> sources;

  /// Calls visit(source, the heads of x that it stands for).
  template <typename Visit>
  void for_each_source(const Visit& visit) const {
    if (sources.empty()) visit(x, x);
    int64_t first = 0;
    for (const Tensor& source : sources) {
      visit(source, x.narrow(1, first, source.size(1)));
      first += source.size(1);
    }
  }
  /// Returns x, once it holds the values to rotate.
  const Tensor& gathered() const {
    for_each_source([](const Tensor& source, const Tensor& heads) { heads.copy_(source); });
    return x;
  }
};

/// Causal attention. The caller keeps this from one step to the next, and Ops sets its last two members.
struct Attention {
  Site site;
  Tensor q;  ///< [batch, seq_len, heads, head_dim]
  Tensor k;  ///< [batch, seq_len, kv_heads, head_dim]
  Tensor v;
  int64_t window;  ///< at most seq_len
  Tensor out;      ///< [tokens, heads * head_dim]
  std::vector<Tensor> kept;
};

/// Shaped as the members of Attention. Overwrites the last three, but may instead replace dq and dk by
/// tensors of its own, which spares a copy.
struct AttentionGradients {
  Tensor d_out;
  Tensor dq;
  Tensor dk;
  Tensor dv;
};

/// y = silu(gate) * up, from [tokens, 2 * width].
struct Swiglu {
  Site site;
  Tensor gate_up;
  Tensor y;
};

/// Replaces `gate_up` by its gradient.
struct SwigluBackward {
  Site site;
  Tensor dy;
  Tensor gate_up;
};

/// Each token's loss. With a `grad_scale` (one fp32 value), it also replaces the logits by their gradient.
struct CrossEntropy {
  Tensor logits;
  Tensor targets;
  Tensor grad_scale;
  Tensor losses;
};

/// One update of a flat buffer.
struct AdamW {
  Tensor weight;
  Tensor grad;
  Tensor first_moment;
  Tensor second_moment;
  Tensor bf16_copy;
  Tensor factors;  ///< the three floats of kernels::AdamFactors
  Tensor clip;     ///< one fp32 value that multiplies the gradient
};

/// Rounds a matrix to bf16, scales it so that its largest value is the largest of an 8-bit type, clamps and
/// rounds it.
struct Quantise {
  Tensor x;
  Tensor plain;       ///< as x
  Tensor transposed;  ///< contiguous
  Tensor scale;       ///< one fp32 value, which turns the result back into x
};

/// The same bits on every device: see kernels::seeded_weight.
struct FillWeights {
  Tensor out;
  uint64_t key;
  int64_t first_index;
  double stddev;
};

/// No method waits for the device or reads a value back from it.
class Ops {
 public:
  virtual ~Ops() = default;

  /// Called around each training step, counted from 0.
  virtual void begin_step(int64_t /*step*/) {}
  virtual void end_step() {}

  virtual void embedding(const Embedding& op) = 0;
  virtual void embedding_backward(const EmbeddingBackward& op) = 0;
  virtual void norm(const Norm& op) = 0;
  virtual void norm_backward(const NormBackward& op) = 0;
  virtual void linear(const Linear& op) = 0;
  virtual void linear_backward(const LinearBackward& op) = 0;
  virtual void rope(const Rope& op) = 0;
  virtual void attention(Attention& op) = 0;
  virtual void attention_backward(Attention& op, AttentionGradients& gradients) = 0;
  virtual void swiglu(const Swiglu& op) = 0;
  virtual void swiglu_backward(const SwigluBackward& op) = 0;
  virtual void cross_entropy(const CrossEntropy& op) = 0;
  /// Overwrites `total`, one fp32 value.
  virtual void sum_squares(const Tensor& x, const Tensor& total) = 0;
  virtual void adamw(const AdamW& op) = 0;
  virtual void quantise(const Quantise& op) = 0;
  virtual void fill_weights(const FillWeights& op) = 0;
};

}  // namespace accelbench
