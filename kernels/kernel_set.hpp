// The fused kernels' contract, the same for every back end: raw pointers, sizes and a stream.
//
// Arithmetic is fp32 whatever the storage type, with one rounding (to nearest, ties to even) on each store.
// Sizes and strides count elements. Any size and any element-aligned pointer is legal. Sums have a fixed
// order, so a rerun gives the same bits. A NaN in an input reaches the outputs that depend on it.
#pragma once

#include <cstdint>

namespace accelbench::kernels {

enum class DType { f32, bf16 };

/// The target that marks a position as having no loss.
inline constexpr int64_t kNoTarget = -100;

/// [tokens, heads, dim]. A token's heads are adjacent. Hidden states are one head whose dim is hidden_size.
struct RowShape {
  int64_t tokens;
  int64_t heads;
  int64_t dim;
};

/// An operand of a RowShape: row (t, h) starts at data + t * stride + h * dim.
struct Rows {
  void* data;
  int64_t stride;
};

/// Where a kernel runs. `scratch` is device memory of KernelSet::scratch_floats(dim), 16-byte aligned.
struct Launch {
  void* stream;
  float* scratch;
};

/// The residual add and the norm after it. s = x + sublayer_output, rounded to `dtype` and stored in `sum`.
/// If sublayer_output's data is null, s = x and `sum` is not touched. rstd = 1 / sqrt(mean(s^2) + epsilon),
/// and y = s * rstd * (weight + weight_offset). Overwrites its outputs.
struct RmsNormForward {
  DType dtype;
  RowShape shape;
  Rows x;
  Rows sublayer_output;
  const void* weight;  ///< [dim]
  float epsilon;
  Rows sum;
  Rows y;
  float* rstd;  ///< [tokens * heads]
  float weight_offset;
};

/// `x` is the forward pass's s. Adds to `weight_grad`; adds to `dx` if `accumulate_dx`, else overwrites it.
/// No two operands overlap.
struct RmsNormBackward {
  DType dtype;
  DType grad_dtype;  ///< of weight_grad: f32, or bf16 when dtype is
  RowShape shape;
  Rows dy;
  Rows x;
  const void* weight;
  const float* rstd;
  Rows dx;
  bool accumulate_dx;
  void* weight_grad;  ///< [dim]
  float weight_offset;
};

/// With half = (dim - unrotated) / 2, rotates each pair (a, b) = (x[i], x[i + half]) to (a cos - b sin,
/// b cos + a sin), by the angles of position token % seq_len, and stores it in `y`, which may be `x`. The
/// rest of a head is copied. `inverse` negates sin, which is the backward pass.
struct Rope {
  DType dtype;
  RowShape shape;  ///< dim is even
  Rows x;
  Rows y;
  int64_t seq_len;
  const float* cos;  ///< [seq_len, half]
  const float* sin;
  bool inverse;
  int64_t unrotated;  ///< even, and less than dim
};

/// silu(x) = x sigmoid(x), and gelu_tanh(x) = x sigmoid(sqrt(8 / pi) (x + 0.044715 x^3)).
enum class Activation { silu, gelu_tanh };

/// y = activation(gate) * up * the row's weight, where a row of `gate_up` is the gate followed by up.
/// Overwrites y.
struct SwigluForward {
  DType dtype;
  int64_t tokens;
  int64_t intermediate_size;
  const void* gate_up;  ///< [tokens, 2 * intermediate_size]
  void* y;              ///< [tokens, intermediate_size]
  Activation activation;
  const float* row_weights;  ///< [tokens], or null for ones
};

/// Replaces `gate_up` by its gradient.
struct SwigluBackward {
  DType dtype;
  int64_t tokens;
  int64_t intermediate_size;
  const void* dy;
  void* gate_up;
  Activation activation;
  const float* row_weights;
  float* row_weight_grads;  ///< [tokens], overwritten; null if row_weights is
};

inline constexpr int64_t kMostExperts = 1024;

/// Each token goes to `top_k` of at most kMostExperts experts. A pick is one such pair, and has a row of its
/// own among the experts' inputs. There are fewer than 2^31 picks.
struct RoutingShape {
  int64_t tokens;
  int64_t experts;
  int64_t top_k;
};

/// probabilities = softmax(logits). A token picks the experts with its largest logits, where a NaN is largest
/// and the lower index wins a tie, or, if `is_balanced`, the experts (token * top_k + j) % experts. Its picks
/// are stored in ascending order. Their weights are their probabilities or, if it `normalises`, the softmax
/// of their logits alone. Overwrites its outputs.
struct Route {
  DType dtype;
  RoutingShape shape;
  const void* logits;  ///< [tokens, experts]
  bool normalises;
  bool is_balanced;
  float* probabilities;  ///< [tokens, experts]
  int32_t* picks;        ///< [tokens, top_k]
  float* weights;        ///< [tokens, top_k]
};

/// Orders the picks by expert, and within an expert by token. Overwrites its outputs. Needs
/// scratch_floats(experts).
struct SortPicks {
  RoutingShape shape;
  const int32_t* picks;
  const float* weights;
  const float* probabilities;
  const int64_t* is_real;  ///< [tokens]: 1, or 0 for padding, which is routed but is no part of the load
  int32_t* rows;           ///< [tokens, top_k]: each pick's place in that order
  int32_t* ends;           ///< [experts]: the place after each expert's last
  float* row_weights;      ///< [tokens * top_k]: the weights in that order
  float* load;             ///< [2, experts]: each expert's number of picks, then the sum of its probabilities
};

/// y[rows[t, j]] = x[t], bit for bit. It is also the backward pass of Combine.
struct Dispatch {
  DType dtype;
  int64_t tokens;
  int64_t top_k;
  int64_t hidden_size;
  const void* x;        ///< [tokens, hidden_size]
  const int32_t* rows;  ///< [tokens, top_k], a permutation
  void* y;              ///< [tokens * top_k, hidden_size]
};

/// y[t] = the sum over j of x[rows[t, j]], plus y[t] if it `accumulates`. It is also the backward pass of
/// Dispatch.
struct Combine {
  DType dtype;
  int64_t tokens;
  int64_t top_k;
  int64_t hidden_size;
  const void* x;  ///< [tokens * top_k, hidden_size]
  const int32_t* rows;
  void* y;  ///< [tokens, hidden_size]
  bool accumulates;
};

/// Overwrites `d_logits` with the gradient of Route's logits. That of weight (t, j) is
/// row_weight_grads[rows[t, j]], and that of probability (t, e) is is_real[t] * probability_grad[e].
struct RouteBackward {
  DType dtype;
  RoutingShape shape;
  bool normalises;
  const float* probabilities;
  const int32_t* picks;
  const float* weights;
  const int32_t* rows;
  const float* row_weight_grads;
  const float* probability_grad;  ///< [experts], or null for zeros
  const int64_t* is_real;
  void* d_logits;  ///< [tokens, experts]
};

/// losses[t] = logsumexp(logits[t]) - logits[t, target]. With a `grad_scale`, also replaces the logits by
/// (softmax - onehot) * grad_scale. A row whose target is kNoTarget gets zeros for both.
struct CrossEntropy {
  DType dtype;
  int64_t tokens;
  int64_t vocab_size;
  void* logits;             ///< [tokens, vocab_size]
  const int64_t* targets;   ///< [tokens]
  const float* grad_scale;  ///< one value in device memory, or null for the loss alone
  float* losses;            ///< [tokens]
};

/// table_grad[id] += the sum of the rows of `dy` that looked up id, except for `padding_id` (-1: none).
struct EmbeddingBackward {
  DType dtype;
  DType grad_dtype;  ///< f32, or bf16 when dtype is
  int64_t tokens;
  int64_t hidden_size;
  const void* dy;             ///< [tokens, hidden_size]
  const int64_t* sorted_ids;  ///< [tokens], ascending
  const int64_t* positions;   ///< [tokens], the row of dy that each sorted id came from
  int64_t padding_id;
  void* table_grad;  ///< [vocab_size, hidden_size]
};

/// Overwrites *total with the sum of x^2. Needs scratch_floats(1).
struct SumSquares {
  DType dtype;
  int64_t count;
  const void* x;
  float* total;
};

/// The factors of AdamW that change with the step. They live in device memory, so that a captured step
/// can be replayed.
struct AdamFactors {
  float decay;            ///< 1 - lr * weight_decay
  float step_size;        ///< lr / (1 - beta1^t)
  float inv_sqrt_debias;  ///< 1 / sqrt(1 - beta2^t)
};

/// g = grad * clip; m += (g - m) * (1 - beta1); v += (g^2 - v) * (1 - beta2);
/// w = w * decay - step_size * m / (sqrt(v) * inv_sqrt_debias + epsilon). `grad` is left as it is.
struct AdamW {
  DType dtype;  ///< of weight, grad and both moments
  int64_t count;
  void* weight;
  const void* grad;
  void* first_moment;
  void* second_moment;
  void* bf16_copy;  ///< overwritten with the new weights; null for none
  const AdamFactors* factors;
  const float* clip;  ///< one value in device memory
  float one_minus_beta1;
  float one_minus_beta2;
  float epsilon;
};

/// out[i] = seeded_weight(key, first_index + i, stddev) of element.hpp, bit for bit.
struct FillWeights {
  DType dtype;
  int64_t count;
  void* out;
  uint64_t key;
  int64_t first_index;
  float stddev;
};

/// The `fnuz` encodings are MI300's: their exponents' bias is one more, and they have no negative zero.
enum class Fp8Format { e4m3, e5m2, e4m3_fnuz, e5m2_fnuz };

inline constexpr float kLeastQuantisedRange = 1e-12F;

/// *scale = max(|x|, kLeastQuantisedRange) / limit, where limit is the format's largest value, or NaN if x
/// has one. Each output is x * (1 / *scale), clamped to the limit and rounded. An fp32 x is first rounded to
/// bf16, so master weights give the same codes as their bf16 copy. Needs scratch_floats(1).
struct Quantise {
  DType dtype;
  Fp8Format format;
  int64_t rows;
  int64_t columns;
  const void* x;
  void* plain;       ///< [rows, columns] bytes, or null
  void* transposed;  ///< [columns, rows] bytes, or null
  float* scale;
};

/// The one list of kernels. Each back end defines `void name(const Op&, Launch)` for each.
#define ACCELBENCH_KERNELS(X)              \
  X(rms_norm_forward, RmsNormForward)      \
  X(rms_norm_backward, RmsNormBackward)    \
  X(rope, Rope)                            \
  X(swiglu_forward, SwigluForward)         \
  X(swiglu_backward, SwigluBackward)       \
  X(route, Route)                          \
  X(sort_picks, SortPicks)                 \
  X(dispatch, Dispatch)                    \
  X(combine, Combine)                      \
  X(route_backward, RouteBackward)         \
  X(cross_entropy, CrossEntropy)           \
  X(embedding_backward, EmbeddingBackward) \
  X(sum_squares, SumSquares)               \
  X(adamw, AdamW)                          \
  X(fill_weights, FillWeights)             \
  X(quantise, Quantise)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ACCELBENCH_KERNEL_MEMBER(name, Op) void (*name)(const Op&, Launch);
#define ACCELBENCH_KERNEL_DECLARATION(name, Op) void name(const Op&, Launch);
#define ACCELBENCH_KERNEL_INITIALISER(name, Op) .name = name,
// NOLINTEND(bugprone-macro-parentheses)

/// One back end's kernels. A failed launch throws std::runtime_error.
struct KernelSet {
  const char* name;
  int64_t (*scratch_floats)(int64_t dim);
  ACCELBENCH_KERNELS(ACCELBENCH_KERNEL_MEMBER)
};

}  // namespace accelbench::kernels
