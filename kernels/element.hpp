// Per-element arithmetic that must give the same bits on every CPU and GPU: bf16 rounding and the
// counter-based generator behind seeded weights and data.
#pragma once

#include <cstdint>

// Forced inline: an out-of-line copy built for one instruction set could be linked into another's code.
#if defined(__CUDACC__) || defined(__HIP__)
#define ACCELBENCH_ELEMENT __attribute__((host, device, always_inline)) inline
#else
#define ACCELBENCH_ELEMENT __attribute__((always_inline)) inline
#endif

namespace accelbench::kernels {

struct Bf16 {
  uint16_t bits;
};

template <typename To, typename From>
ACCELBENCH_ELEMENT To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

ACCELBENCH_ELEMENT float to_float(float value) { return value; }
ACCELBENCH_ELEMENT float to_float(Bf16 value) { return same_bits<float>(uint32_t{value.bits} << 16); }

/// Rounds to nearest, ties to even. A NaN stays a NaN.
ACCELBENCH_ELEMENT Bf16 to_bf16(float value) {
  const auto bits = same_bits<uint32_t>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return {static_cast<uint16_t>(is_nan ? 0x7fc0U : (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16)};
}

ACCELBENCH_ELEMENT void assign(float& out, float value) { out = value; }
ACCELBENCH_ELEMENT void assign(Bf16& out, float value) { out = to_bf16(value); }

/// Value `index` of the SplitMix64 stream that starts at `key`. Also derives one key from another.
ACCELBENCH_ELEMENT uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

/// A near-normal value: the sum of four 16-bit uniforms, scaled by two multiplications that no compiler can
/// fuse. It is rounded to bf16, so that every precision starts from the very same weights.
ACCELBENCH_ELEMENT float seeded_weight(uint64_t key, int64_t index, float stddev) {
  constexpr float kToUnitVariance = 2.6428998e-5F;  // sqrt(3) / 65536
  const uint64_t bits = random_bits(key, static_cast<uint64_t>(index));
  const uint64_t sum = (bits & 0xffff) + ((bits >> 16) & 0xffff) + ((bits >> 32) & 0xffff) + (bits >> 48);
  const auto centred = static_cast<float>(static_cast<int32_t>(sum) - 2 * 0xffff);
  return to_float(to_bf16(centred * kToUnitVariance * stddev));
}

}  // namespace accelbench::kernels
