// The small matrix product inside attention, on operands packed into 32-bit words.
//
// A word is one float or, where the CPU has bf16 dot products, two bf16 values that are neighbours along
// the summed dimension.
#pragma once

#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

struct __attribute__((may_alias)) Word {
  uint32_t bits;
};

/// How tensors of element type T are packed and multiplied.
template <typename T>
struct Packing {
  using Element = float;
  static constexpr int64_t kPerWord = 1;

  static Word word(const T* neighbours) { return {same_bits<uint32_t>(to_float(*neighbours))}; }
  /// Lane by lane, the words of kPerWord consecutive rows.
  static Vec words(const Vec* rows) { return rows[0]; }
  static Vec multiply_add(Vec sum, Word a, Vec b) { return sum + same_bits<float>(a.bits) * b; }
};

#if defined(__AVX512BF16__)
template <>
struct Packing<Bf16> {
  using Element = Bf16;
  static constexpr int64_t kPerWord = 2;

  static Word word(const Bf16* neighbours) {
    Word pair;
    __builtin_memcpy(&pair, neighbours, sizeof pair);
    return pair;
  }
  static Vec words(const Vec* rows) {
    const IndexVec interleave = lane_indices() | ((lane_indices() + 16) << 16);
    const auto halves = same_bits<__m512i>(_mm512_cvtne2ps_pbh(rows[1], rows[0]));
    return same_bits<Vec>(_mm512_permutexvar_epi16(same_bits<__m512i>(interleave), halves));
  }
  static Vec multiply_add(Vec sum, Word a, Vec b) {
    return _mm512_dpbf16_ps(sum, same_bits<__m512bh>(b), same_bits<__m512bh>(BitsVec{} + a.bits));
  }
};
#endif

ACCELBENCH_ELEMENT Vec load(const Word* from) { return load(reinterpret_cast<const float*>(from)); }
ACCELBENCH_ELEMENT void store(Word* to, Vec words) { store(reinterpret_cast<float*>(to), words); }

/// c[rows, columns] (+)= a[rows, depth] b[depth, columns]. `rows` and `columns` are multiples of 16, `depth`
/// counts words, and b and c are dense.
struct TileProduct {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const Word* a;
  int64_t a_row_stride;
  int64_t a_depth_stride;
  const Word* b;
  float* c;
  bool accumulate;
};

/// The columns from `column` on, kVectors wide, with kRows x kVectors sums held in registers.
template <typename T, int kRows, int kVectors>
ACCELBENCH_ELEMENT void multiply_panel(const TileProduct& p, int64_t column) {
  for (int64_t row = 0; row < p.rows; row += kRows) {
    float* c = p.c + row * p.columns + column;
    Vec sums[kRows][kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] =
          p.accumulate ? load(c + i / kVectors * p.columns + i % kVectors * kLanes) : Vec{};
    }
    const Word* a = p.a + row * p.a_row_stride;
    const Word* b = p.b + column;
    for (int64_t k = 0; k < p.depth; ++k, a += p.a_depth_stride, b += p.columns) {
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kVectors; ++i) {
        Vec& sum = sums[i / kVectors][i % kVectors];
        sum =
            Packing<T>::multiply_add(sum, a[i / kVectors * p.a_row_stride], load(b + i % kVectors * kLanes));
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i) {
      store(c + i / kVectors * p.columns + i % kVectors * kLanes, sums[i / kVectors][i % kVectors]);
    }
  }
}

template <typename T>
ACCELBENCH_ELEMENT void multiply_tile(const TileProduct p) {
  int64_t column = 0;
  if constexpr (kLanes == 16) {  // 32 registers
    for (; column + 4 * kLanes <= p.columns; column += 4 * kLanes) multiply_panel<T, 4, 4>(p, column);
    for (; column + 2 * kLanes <= p.columns; column += 2 * kLanes) multiply_panel<T, 8, 2>(p, column);
    if (column < p.columns) multiply_panel<T, 8, 1>(p, column);
  } else {
    for (; column < p.columns; column += 2 * kLanes) multiply_panel<T, 4, 2>(p, column);
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
