// Vectors of the widest size that the instruction set being compiled has, on the compiler's vector types.
//
// All of it lives in that set's namespace, and these sources use no library template: the linker keeps one
// copy of each inline function, and could hand an AVX-512 one to the baseline build.
#pragma once

#include <cstdint>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "kernels/element.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

#if defined(__AVX512F__)
inline constexpr int64_t kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int64_t kLanes = 8;
#else
inline constexpr int64_t kLanes = 4;
#endif

using Vec = float __attribute__((vector_size(kLanes * 4)));
using BitsVec = uint32_t __attribute__((vector_size(kLanes * 4)));
using IndexVec = int32_t __attribute__((vector_size(kLanes * 4)));
using Bf16Vec = uint16_t __attribute__((vector_size(kLanes * 2)));

inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kInfinity = __builtin_inff();

ACCELBENCH_ELEMENT Vec splat(float value) { return value - Vec{}; }
ACCELBENCH_ELEMENT Vec larger(Vec a, Vec b) { return a > b ? a : b; }

/// Keeps the compiler from loading a value again for each use, which halves a GEMM's speed.
ACCELBENCH_ELEMENT Vec in_register(Vec value) {
#if defined(__AVX2__)
  asm("" : "+v"(value));
#endif
  return value;
}

ACCELBENCH_ELEMENT IndexVec lane_indices() {
  IndexVec indices{};
  for (int lane = 0; lane < kLanes; ++lane) indices[lane] = lane;
  return indices;
}

/// Lanes `first` on of `a` and of `b`, in turn.
ACCELBENCH_ELEMENT Vec interleave(Vec a, Vec b, int32_t first) {
  const IndexVec sources = (lane_indices() >> 1) + first + (lane_indices() & 1) * int32_t{kLanes};
#if defined(__clang__)
  Vec result;
  for (int lane = 0; lane < kLanes; ++lane) result[lane] = (lane % 2 == 0 ? a : b)[sources[lane] % kLanes];
  return result;
#else
  return __builtin_shuffle(a, b, sources);
#endif
}

ACCELBENCH_ELEMENT void transpose(Vec (&rows)[kLanes]) {
#pragma GCC unroll 4
  for (int64_t round = 1; round < kLanes; round *= 2) {
    Vec mixed[kLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i)
      mixed[i] = interleave(rows[i / 2], rows[i / 2 + kLanes / 2], i % 2 == 0 ? 0 : kLanes / 2);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i) rows[i] = mixed[i];
  }
}

ACCELBENCH_ELEMENT float sum_lanes(Vec value) {
  for (int64_t half = kLanes / 2; half > 0; half /= 2) {
    for (int64_t lane = 0; lane < half; ++lane) value[lane] += value[lane + half];
  }
  return value[0];
}

ACCELBENCH_ELEMENT float max_lanes(Vec value) {
  float largest = value[0];
  for (int lane = 1; lane < kLanes; ++lane) largest = value[lane] > largest ? value[lane] : largest;
  return largest;
}

ACCELBENCH_ELEMENT int32_t max_lanes(IndexVec value) {
#if !defined(__clang__)
#pragma GCC unroll 4
  for (int32_t distance = kLanes / 2; distance > 0; distance /= 2) {
    const IndexVec other = __builtin_shuffle(value, lane_indices() ^ distance);
    value = other > value ? other : value;
  }
#else
  for (int lane = 1; lane < kLanes; ++lane) value[0] = value[lane] > value[0] ? value[lane] : value[0];
#endif
  return value[0];
}

ACCELBENCH_ELEMENT Vec square_root(Vec value) {
  for (int lane = 0; lane < kLanes; ++lane) value[lane] = __builtin_sqrtf(value[lane]);
  return value;
}

/// 2^x within 2e-7. Results under 2^-100 are zero, which keeps slow subnormals out of what follows.
ACCELBENCH_ELEMENT Vec power_of_two(Vec x) {
#if defined(__AVX512F__)
  constexpr __mmask16 kAll = 0xffff;
  const Vec f = _mm512_maskz_reduce_ps(kAll, x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  constexpr float kRounder = 12582912.0F + 127.0F;  // 1.5 * 2^23, and the exponent's bias
  const Vec bounded = x > 128.0F ? splat(128.0F) : x;
  const Vec rounded = bounded + kRounder;
  const Vec f = bounded - (rounded - kRounder);
#endif
  Vec series = f * 1.5403530e-4F + 1.3333558e-3F;
  series = series * f + 9.6181291e-3F;
  series = series * f + 5.5504109e-2F;
  series = series * f + 2.4022651e-1F;
  series = series * f + 6.9314718e-1F;
  series = series * f + 1.0F;
#if defined(__AVX512F__)
  return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x, splat(-100.0F), _CMP_NLT_UQ), series, x - f);
#else
  return x < -100.0F ? Vec{} : series * same_bits<Vec>(same_bits<BitsVec>(rounded) << 23);
#endif
}

ACCELBENCH_ELEMENT Vec widen(Bf16Vec value) {
#if defined(__AVX512F__)
  return same_bits<Vec>(same_bits<BitsVec>(_mm512_maskz_cvtepu16_epi32(0xffff, same_bits<__m256i>(value)))
                        << 16);
#elif defined(__AVX2__)
  return same_bits<Vec>(same_bits<BitsVec>(_mm256_cvtepu16_epi32(same_bits<__m128i>(value))) << 16);
#else
  return same_bits<Vec>(__builtin_convertvector(value, BitsVec) << 16);
#endif
}

/// to_bf16 of each lane.
ACCELBENCH_ELEMENT Bf16Vec narrow(Vec value) {
#if defined(__AVX512BF16__)
  return same_bits<Bf16Vec>(_mm512_cvtneps_pbh(value));
#else
  const auto bits = same_bits<BitsVec>(value);
  const BitsVec rounded = (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
  return __builtin_convertvector((bits & 0x7fffffffU) > 0x7f800000U ? BitsVec{} + 0x7fc0U : rounded, Bf16Vec);
#endif
}

ACCELBENCH_ELEMENT bool is_whole(int64_t lanes) {
  return __builtin_constant_p(lanes) != 0 && lanes == kLanes;
}
ACCELBENCH_ELEMENT uint16_t first_lanes(int64_t lanes) { return static_cast<uint16_t>((1U << lanes) - 1); }

/// The first `lanes` elements, then zeros.
ACCELBENCH_ELEMENT Vec load(const float* from, int64_t lanes = kLanes) {
#if defined(__AVX512F__)
  if (!is_whole(lanes)) return _mm512_maskz_loadu_ps(first_lanes(lanes), from);
#endif
  Vec value{};
  __builtin_memcpy(&value, from, lanes * sizeof(float));
  return value;
}

ACCELBENCH_ELEMENT Vec load(const Bf16* from, int64_t lanes = kLanes) {
#if defined(__AVX512F__)
  if (!is_whole(lanes)) return widen(same_bits<Bf16Vec>(_mm256_maskz_loadu_epi16(first_lanes(lanes), from)));
#endif
  Bf16Vec value{};
  __builtin_memcpy(&value, from, lanes * sizeof(Bf16));
  return widen(value);
}

ACCELBENCH_ELEMENT void store(float* to, Vec value, int64_t lanes = kLanes) {
#if defined(__AVX512F__)
  if (!is_whole(lanes)) return _mm512_mask_storeu_ps(to, first_lanes(lanes), value);
#endif
  __builtin_memcpy(to, &value, lanes * sizeof(float));
}

ACCELBENCH_ELEMENT void store(Bf16* to, Vec value, int64_t lanes = kLanes) {
  const Bf16Vec narrowed = narrow(value);
#if defined(__AVX512F__)
  if (!is_whole(lanes)) return _mm256_mask_storeu_epi16(to, first_lanes(lanes), same_bits<__m256i>(narrowed));
#endif
  __builtin_memcpy(to, &narrowed, lanes * sizeof(Bf16));
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
