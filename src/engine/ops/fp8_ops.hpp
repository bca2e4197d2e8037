// The blocks' matrix products in 8-bit floats, with one scale a tensor. An operand that does not come in
// fp8 is quantised on the spot.
#pragma once

#include <memory>

#include "engine/ops/ops.hpp"

namespace accelbench {

/// Activations and weights are e4m3 and gradients e5m2, in MI300's encoding if `fnuz`.
inline at::ScalarType fp8_value_type(bool fnuz) { return fnuz ? at::kFloat8_e4m3fnuz : at::kFloat8_e4m3fn; }
inline at::ScalarType fp8_gradient_type(bool fnuz) { return fnuz ? at::kFloat8_e5m2fnuz : at::kFloat8_e5m2; }

std::unique_ptr<Ops> fp8_ops(Ops& inner, bool fnuz);

/// Whether a weight's gradient goes straight into its total. Otherwise it is rounded to bf16, and then added.
bool can_accumulate_fp8_products(at::Device device);

/// Throws c10::Error unless a GPU could multiply `a` by `b`. The CPU's product would accept anything.
void check_fp8_operands(const Tensor& a, const Tensor& b);

}  // namespace accelbench
