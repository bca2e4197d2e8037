// The operations that the model is written in. Results go into tensors that the caller owns. A matrix has a
// row for each token, and an undefined tensor stands for an operand that is absent.
//
// Each operation has a `site`, a name() for profiles, and operands(). One that multiplies matrices has
// flops(), and one that does not pass over each operand once has bytes(). What a backend saves for the
// backward pass goes in a member named `kept`.
#pragma once

#include <string>
#include <variant>

#include "engine/ops/expert_ops.hpp"
#include "job/flops.hpp"
#include "job/job.hpp"

namespace accelbench {

/// y[i] = table[ids[i]]. At any other site than the embedding's, it picks rows of an activation.
struct Embedding {
  OpSite site;
  Tensor ids;
  Tensor table;
  Tensor y;

  std::string name() const { return site.operation == Operation::embedding ? "embedding" : "gather"; }
  Operands operands() {
    return {reads("ids", ids), reads("table", table), writes("y", y, Direction::forward)};
  }
  double bytes() const { return 2 * bytes_in(y); }
};

/// Adds to `table_grad`, except in the row `padding_id` (-1 for none).
struct EmbeddingBackward {
  OpSite site;
  Tensor sorted_ids;  ///< by a stable sort
  Tensor positions;   ///< the row of dy that each of those came from
  Tensor dy;
  int64_t padding_id;
  Tensor table_grad;

  static std::string name() { return "embedding backward"; }
  Operands operands() {
    return {reads("sorted_ids", sorted_ids), reads("positions", positions), takes("dy", dy),
            updates("table_grad", table_grad)};
  }
  double bytes() const { return bytes_in(dy); }
};

/// Over the last dimension of a matrix or of [tokens, heads, head_dim]. With a `sublayer_output` it
/// normalises x + sublayer_output, and stores that residual in `sum`.
struct RmsNorm {
  OpSite site;
  Tensor x;
  Tensor sublayer_output;
  Tensor weight;
  double epsilon;
  Tensor sum;
  Tensor y;
  Tensor rstd;  ///< fp32, as x with a last dimension of 1
  double weight_offset = 0;

  static std::string name() { return "norm"; }
  Operands operands() {
    return {takes("x", x),      takes("sublayer_output", sublayer_output), reads("weight", weight),
            writes("sum", sum), writes("y", y, Direction::forward),        writes("rstd", rstd)};
  }
};

/// `x` is what was normalised. Adds to `weight_grad`.
struct RmsNormBackward {
  OpSite site;
  Tensor dy;
  Tensor x;
  Tensor weight;
  Tensor rstd;
  Tensor dx;
  bool accumulate_dx;
  Tensor weight_grad;
  double weight_offset = 0;

  static std::string name() { return "norm backward"; }
  Operands operands() {
    return {takes("dy", dy),
            takes("x", x),
            reads("weight", weight),
            takes("rstd", rstd),
            stores("dx", dx, accumulate_dx, Direction::backward),
            updates("weight_grad", weight_grad)};
  }
};

inline std::string linear_name(OpSite site) {
  return site.kind == SiteKind::adapter ? "lora" : name_of(site.operation);
}

inline double gemm_flops(const Tensor& a, const Tensor& b) {
  return 2 * static_cast<double>(a.size(0)) * static_cast<double>(b.size(-2) * b.size(-1));
}

/// y = x weight^T + bias. Rows of x and y may have gaps between them. With `experts`, the weight has a
/// matrix for each, and there is no bias.
struct Linear {
  OpSite site;
  Tensor x;
  Tensor weight;
  Tensor bias;
  Tensor y;
  bool accumulate = false;  ///< adds to y; only without a bias
  Tensor weight_scale;      ///< of a weight that is already in fp8
  Tensor x_transposed;  ///< in fp8, this and the next are overwritten with x as the backward pass takes it
  Tensor x_scale;
  ExpertRows experts;

  std::string name() const { return linear_name(site); }
  Operands operands() {
    return {by_pick(takes("x", x), experts.rows),
            reads("weight", weight),
            reads("bias", bias),
            reads("weight_scale", weight_scale),
            by_pick(stores("y", y, accumulate, Direction::forward), experts.rows),
            writes("x_transposed", x_transposed),
            writes("x_scale", x_scale)};
  }
  double flops() const { return gemm_flops(x, weight); }
};

/// Adds to the gradient of the bias, and to that of the weight unless `overwrite_weight_grad`. Without a
/// `weight_grad` it does not read `x`.
struct LinearBackward {
  OpSite site;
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
  ExpertRows experts;

  std::string name() const { return linear_name(site) + " backward"; }
  Operands operands() {
    return {by_pick(takes("dy", dy), experts.rows),
            by_pick(takes("x", x), experts.rows),
            reads("weight", weight),
            reads("weight_scale", weight_scale),
            reads("x_scale", x_scale),
            by_pick(stores("dx", dx, accumulate_dx, Direction::backward), experts.rows),
            stores("weight_grad", weight_grad, !overwrite_weight_grad),
            updates("bias_grad", bias_grad)};
  }
  double flops() const { return gemm_flops(dy, weight) * (weight_grad.defined() ? 2 : 1); }
};

/// x *= factor.
struct Scale {
  OpSite site;
  Tensor x;
  double factor;

  std::string name() const { return linear_name(site) + " scale"; }
  Operands operands() { return {updates("x", x)}; }
};

/// In place, unless there are `sources`. `inverse` is the backward pass.
struct Rope {
  OpSite site;
  Tensor x;    ///< [tokens, heads, head_dim]
  Tensor cos;  ///< fp32 [period, rotated pairs]: token t has row t % period
  Tensor sin;
  bool inverse;
  /// Read in place of x: the first has x's first heads, and so on.
  std::vector<Tensor> sources;

  std::string name() const { return inverse ? "rope backward" : "rope"; }
  Operands operands() {
    Operands all{reads("cos", cos), reads("sin", sin),
                 stores("x", x, sources.empty(), inverse ? Direction::backward : Direction::forward)};
    for (Tensor& source : sources) all.push_back(reads("source", source));
    return all;
  }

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

/// Sequences of different lengths, end to end.
struct Sequences {
  std::vector<int64_t> starts;  ///< of each, and then the end of the last
  Tensor offsets;               ///< the same on the device, as int32
};

/// Causal attention within each sequence. The backend sets `out` and `kept`, and may use them again in the
/// next step.
struct Attention {
  OpSite site;
  Tensor q;  ///< [batch, seq_len, heads, head_dim]
  Tensor k;  ///< [batch, seq_len, kv_heads, head_dim]
  Tensor v;
  int64_t window;  ///< at most seq_len
  Tensor out;      ///< [tokens, heads * head_dim]
  std::vector<Tensor> kept;
  Sequences sequences;  ///< if there are any, the batch is one row that holds them all

  bool is_ragged() const { return !sequences.starts.empty(); }
  /// As in Sequences, whether or not it is ragged.
  std::vector<int64_t> starts() const {
    std::vector<int64_t> all = sequences.starts;
    for (int64_t row = 0; !is_ragged() && row <= q.size(0); ++row) all.push_back(row * q.size(1));
    return all;
  }
  static std::string name() { return "attention"; }
  Operands operands() {
    return {takes("q", q), takes("k", k), takes("v", v), writes("out", out, Direction::forward)};
  }
  double flops() const {
    const std::vector<int64_t> all = starts();
    double sum = 0;
    for (size_t i = 1; i < all.size(); ++i) {
      const int64_t length = all[i] - all[i - 1];
      sum += attention_flops_per_token(q.size(2) * q.size(3), window, length) * static_cast<double>(length);
    }
    return sum / 3;
  }
};

/// A forward pass and its gradients. The backend may replace dq and dk by tensors of its own, which spares a
/// copy. If nothing is `kept`, it runs the forward pass first.
struct AttentionBackward : Attention {
  Tensor d_out;
  Tensor dq;
  Tensor dk;
  Tensor dv;

  static std::string name() { return "attention backward"; }
  Operands operands() {
    return {takes("q", q),
            takes("k", k),
            takes("v", v),
            reads("out", out),
            takes("d_out", d_out),
            writes("dq", dq, Direction::backward, Operation::attention_q),
            writes("dk", dk, Direction::backward, Operation::attention_k),
            writes("dv", dv, Direction::backward, Operation::attention_v)};
  }
  /// The scores are not kept, so it takes five GEMMs where the forward pass takes two.
  double flops() const { return 2.5 * Attention::flops(); }
};

/// y = activation(gate) * up, from [tokens, 2 * intermediate_size]. In a mixture, each row is also weighed.
struct Swiglu {
  OpSite site;
  Tensor gate_up;
  Tensor y;
  Activation activation = Activation::silu;
  Tensor row_weights;
  Tensor pick_rows;

  static std::string name() { return "swiglu"; }
  Operands operands() {
    return {by_pick(takes("gate_up", gate_up), pick_rows), reads("row_weights", row_weights),
            by_pick(writes("y", y, Direction::forward), pick_rows)};
  }
};

/// Replaces `gate_up` by its gradient.
struct SwigluBackward {
  OpSite site;
  Tensor dy;
  Tensor gate_up;
  Activation activation = Activation::silu;
  Tensor row_weights;
  Tensor row_weight_grads;
  Tensor pick_rows;

  static std::string name() { return "swiglu backward"; }
  Operands operands() {
    return {by_pick(takes("dy", dy), pick_rows),
            by_pick(updates("gate_up", gate_up, Direction::backward), pick_rows),
            reads("row_weights", row_weights),
            by_pick(writes("row_weight_grads", row_weight_grads, Direction::backward, Operation::picks),
                    pick_rows)};
  }
};

/// Each token's loss. With a `grad_scale` (one fp32 value), it also replaces the logits by their gradient.
struct CrossEntropy {
  OpSite site;
  Tensor logits;
  Tensor targets;
  Tensor grad_scale;
  Tensor losses;

  static std::string name() { return "loss"; }
  Operands operands() {
    return {reads("targets", targets), reads("grad_scale", grad_scale),
            writes("losses", losses, Direction::forward), updates("logits", logits, Direction::backward)};
  }
};

struct SumSquares {
  OpSite site;
  Tensor x;
  Tensor total;  ///< one fp32 value

  static std::string name() { return "gradient norm"; }
  Operands operands() { return {reads("x", x), writes("total", total)}; }
};

/// One update of a flat buffer.
struct AdamW {
  OpSite site;
  Tensor weight;
  Tensor grad;
  Tensor first_moment;
  Tensor second_moment;
  Tensor bf16_copy;
  Tensor factors;  ///< the three floats of kernels::AdamFactors
  Tensor clip;     ///< one fp32 value that multiplies the gradient
  AdamConstants constants;

  static std::string name() { return "adamw"; }
  Operands operands() {
    return {reads("grad", grad),
            reads("factors", factors),
            reads("clip", clip),
            updates("weight", weight),
            updates("first_moment", first_moment),
            updates("second_moment", second_moment),
            writes("bf16_copy", bf16_copy)};
  }
};

/// Rounds a matrix to bf16, scales it so that its largest value is the largest of an 8-bit type, clamps and
/// rounds it.
struct Quantise {
  OpSite site;
  Tensor x;
  Tensor plain;       ///< as x
  Tensor transposed;  ///< contiguous
  Tensor scale;       ///< one fp32 value, which turns the result back into x

  static std::string name() { return "quantise"; }
  Operands operands() {
    return {takes("x", x), writes("plain", plain), writes("transposed", transposed), writes("scale", scale)};
  }
  /// It reads x once to find the scale, and once to round it.
  double bytes() const { return 2 * bytes_in(x) + bytes_in(plain) + bytes_in(transposed); }
};

/// out = (a a_scale) (b b_scale) + bias, for a row-major `a` and a column-major `b` in fp8.
struct Fp8Gemm {
  OpSite site;
  Tensor a;
  Tensor a_scale;
  Tensor b;
  Tensor b_scale;
  Tensor out;
  bool accumulate = false;  ///< adds to out; only without a bias
  Tensor bias;
  bool may_round_sums = false;  ///< the faster way, which drops the low bits of partial sums

  static std::string name() { return "fp8 GEMM"; }
  Operands operands() {
    return {reads("a", a),       reads("a_scale", a_scale),     reads("b", b), reads("b_scale", b_scale),
            reads("bias", bias), stores("out", out, accumulate)};
  }
  double flops() const { return gemm_flops(a, b); }
};

/// The same bits on every device: see kernels::seeded_weight.
struct FillWeights {
  OpSite site;
  Tensor out;
  uint64_t key;
  int64_t first_index;
  double stddev;

  static std::string name() { return "fill weights"; }
  Operands operands() { return {writes("out", out)}; }
};

using Op =
    std::variant<Embedding, EmbeddingBackward, RmsNorm, RmsNormBackward, Linear, LinearBackward, Scale, Rope,
                 Attention, AttentionBackward, Swiglu, SwigluBackward, CrossEntropy, SumSquares, AdamW,
                 Quantise, Fp8Gemm, FillWeights, Route, SortPicks, Dispatch, Combine, RouteBackward>;

}  // namespace accelbench
