// How far a result is from a reference's, in units of what rounding allows.
#pragma once

#include <cmath>
#include <limits>

#include "engine/ops/operand.hpp"

namespace accelbench {

inline Tensor root_mean_square(const Tensor& x) { return x.to(at::kFloat).square().mean().sqrt(); }

/// Two right answers may round to neighbours, and their sums differ by `sum_error`. Infinite for a NaN.
inline double error_ratio(const Tensor& found, const Tensor& expected, const Tensor& sum_error) {
  const double spacing = found.element_size() == 1 ? 0x1p-2 : found.element_size() == 2 ? 0x1p-7 : 1e-5;
  const Tensor wanted = expected.to(at::kFloat);
  const Tensor allowed = wanted.abs() * spacing + sum_error + 1e-30;
  const auto ratio = ((found.to(at::kFloat) - wanted).abs() / allowed).max().item<double>();
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

}  // namespace accelbench
