// Each check runs one kernel on one shape, and holds it against the formulas of kernel_set.hpp in plain
// loops. Kernels on a plain matrix take `tokens` and `width` of the shape, and those on a flat array its
// `width`.
#pragma once

#include "tests/kernels/trial.hpp"

namespace accelbench::kernels::testing {

enum class Branch { none, separate_sum, sum_in_place };
/// The type of a weight gradient: fp32 always, or that of the activations.
enum class Gradient { f32, as_activations };

inline DType dtype_of(Gradient gradient, const Trial& trial) {
  return gradient == Gradient::f32 ? DType::f32 : trial.dtype();
}

Check check_rms_norm_forward(Branch kind);
Check check_rms_norm_backward(Gradient gradient, bool accumulate_dx);

Check check_rope(bool inverse, bool in_place);
/// Gates lie within plus and minus `reach`.
Check check_swiglu_forward(double reach);
Check check_swiglu_backward(double reach);

/// `extreme` logits are far from zero and from each other, and some are minus infinity.
Check check_cross_entropy(bool with_gradient, bool extreme);
/// Ids start at `first_id`. Only the table's rows from there on exist.
Check check_embedding_backward(Gradient gradient, bool with_padding, int64_t first_id = 0);

Check check_sum_squares();
/// On zeros and ones, whose sum has no rounding to hide a lost element in.
Check check_sum_squares_exactly();
Check check_adamw(int step, bool with_copy);
Check check_fill_weights(int64_t first_index);

/// `spread` goes from the limit to far below the least step. `ties` are every code's value, and every
/// midpoint.
enum class Fp8Input { spread, ties, zeros, infinite };
Check check_quantise(Fp8Format format, Fp8Input input, bool with_plain = true, bool with_transposed = true);

/// For CPU back ends only. A shape is [batch * seq_len, heads, head_dim].
struct AttentionSetting {
  int64_t batch;
  int64_t group;  ///< query heads for each key/value head
  int64_t window;
  double reach = 2;  ///< of queries and keys
};
Check check_attention_forward(const AttentionSetting& setting);
Check check_attention_backward(const AttentionSetting& setting, int threads);
Check check_add_bf16();

/// A shape is [rows, depth, columns].
struct ProductSetting {
  bool is_left_transposed;
  bool is_right_transposed;
  Gradient out;
  bool has_bias;
  bool accumulate;
};
Check check_matrix_product(const ProductSetting& setting);

}  // namespace accelbench::kernels::testing
