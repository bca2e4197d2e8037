// Rounding to the four fp8 formats, in integer arithmetic that gives the same bits on every CPU and GPU.
#pragma once

#include <cstdint>

#include "kernels/element.hpp"
#include "kernels/kernel_set.hpp"

namespace accelbench::kernels {

struct Fp8Encoding {
  float limit;
  uint32_t mantissa_bits;
  uint32_t bias;
  bool has_negative_zero;  ///< if not, that code is the NaN
};

ACCELBENCH_ELEMENT Fp8Encoding encoding_of(Fp8Format format) {
  if (format == Fp8Format::e4m3) return {448, 3, 7, true};
  if (format == Fp8Format::e5m2) return {57344, 2, 15, true};
  if (format == Fp8Format::e4m3_fnuz) return {240, 3, 8, false};
  return {57344, 2, 16, false};
}

/// The bits of |value|, whose order as integers is that of the magnitudes, with every NaN last.
ACCELBENCH_ELEMENT uint32_t magnitude_bits(float value) { return same_bits<uint32_t>(value) & 0x7fffffffU; }

/// An element of Quantise::x, as it is scaled.
ACCELBENCH_ELEMENT float as_bf16(float value) { return to_float(to_bf16(value)); }
ACCELBENCH_ELEMENT float as_bf16(Bf16 value) { return to_float(value); }

/// Quantise::scale, for the largest magnitude.
ACCELBENCH_ELEMENT float fp8_scale(float largest, float limit) {
  const float range = as_bf16(largest);
  return (range < kLeastQuantisedRange ? kLeastQuantisedRange : range) / limit;
}

/// Clamps to the limit and rounds to nearest, ties to even. A NaN stays a NaN.
ACCELBENCH_ELEMENT uint32_t to_fp8(float value, const Fp8Encoding& encoding) {
  const uint32_t bits = magnitude_bits(value);
  const uint32_t limit = same_bits<uint32_t>(encoding.limit);
  const uint32_t clamped = bits < limit ? bits : limit;
  const uint32_t least_exponent = 128 - encoding.bias;
  const uint32_t exponent = clamped >> 23 > least_exponent ? clamped >> 23 : least_exponent;
  // The last place of this power of two is the format's step, so the addition does the rounding.
  const uint32_t rounder = (exponent + 23 - encoding.mantissa_bits) << 23;
  const uint32_t steps = same_bits<uint32_t>(same_bits<float>(clamped) + same_bits<float>(rounder)) - rounder;
  const uint32_t code = ((exponent - least_exponent) << encoding.mantissa_bits) + steps;

  const uint32_t nan_code = encoding.has_negative_zero ? 0x7f : 0x80;
  const uint32_t least_signed_code = encoding.has_negative_zero ? 0 : 1;
  const uint32_t sign = code >= least_signed_code ? same_bits<uint32_t>(value) >> 31 << 7 : 0;
  return bits > 0x7f800000U ? nan_code : code | sign;
}

}  // namespace accelbench::kernels
