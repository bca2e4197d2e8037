// Each activation is x s, with s = sigmoid(z(x)), and its derivative is s (1 + x z'(x) (1 - s)). These are
// the parts that differ, for a float or a vector of them.
#pragma once

#include "kernels/element_types.hpp"

namespace accelbench::kernels {

inline constexpr float kGeluLinear = 1.59576912F;   // sqrt(8 / pi)
inline constexpr float kGeluCubic = 0.0713548163F;  // 0.044715 sqrt(8 / pi)

/// Beyond this sigmoid(z) is exactly 0 or 1 in fp32, and an overflow of x^3 would turn that 0 into a NaN.
inline constexpr float kGeluSaturation = 16;

/// Keeps a NaN.
template <typename Value>
ACCELBENCH_ELEMENT Value within_gelu_range(Value x) {
  const Value limit = Value{} + kGeluSaturation;
  x = x > limit ? limit : x;
  return x < -limit ? -limit : x;
}

/// z(x).
template <Activation kActivation, typename Value>
ACCELBENCH_ELEMENT Value sigmoid_argument(Value x) {
  if (kActivation == Activation::silu) return x;
  x = within_gelu_range(x);
  return x * (kGeluLinear + kGeluCubic * (x * x));
}

/// x z'(x).
template <Activation kActivation, typename Value>
ACCELBENCH_ELEMENT Value argument_growth(Value x) {
  if (kActivation == Activation::silu) return x;
  x = within_gelu_range(x);
  return x * (kGeluLinear + 3 * kGeluCubic * (x * x));
}

/// Calls body.operator()<T, kActivation, kWeighted>() for a SwigluForward or a SwigluBackward.
template <typename Op, typename Body>
void with_swiglu_variant(const Op& op, const Body& body) {
  with_type_and_flag(op.dtype, op.row_weights != nullptr, [&]<typename T, bool kWeighted>() {
    if (op.activation == Activation::silu) {
      body.template operator()<T, Activation::silu, kWeighted>();
    } else {
      body.template operator()<T, Activation::gelu_tanh, kWeighted>();
    }
  });
}

}  // namespace accelbench::kernels
