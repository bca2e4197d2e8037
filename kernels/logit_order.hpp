// The order in which a token picks experts, the same on every CPU and GPU.
#pragma once

#include <cstdint>

#include "kernels/element.hpp"

namespace accelbench::kernels {

/// Below the key of every logit.
inline constexpr int32_t kNoKey = INT32_MIN;

/// An integer that sorts as the logit does, from its bits or a vector of them. Every NaN has the largest,
/// and the two zeros have the same.
template <typename Bits>
ACCELBENCH_ELEMENT Bits key_of_logit(Bits bits) {
  const Bits magnitude = bits & INT32_MAX;
  const Bits key = bits < 0 ? -magnitude : magnitude;
  return magnitude > 0x7f800000 ? Bits{} + INT32_MAX : key;
}

}  // namespace accelbench::kernels
