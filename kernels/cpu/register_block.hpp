// Operands packed into 32-bit words, and the block of sums in registers that every GEMM is made of.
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

  /// Lane by lane, the words of kPerWord consecutive rows.
  static Vec words(const Vec* rows) { return rows[0]; }
  /// The words of `count` consecutive elements, up to a vector of them, and then zeros.
  static Vec words_along(const T* from, int64_t count) { return load(from, count); }
  /// Lane by lane, the words of `rows` rows, up to kPerWord, that are `stride` apart and `lanes` long.
  static Vec words_across(const T* from, int64_t /*stride*/, int64_t /*rows*/, int64_t lanes) {
    return load(from, lanes);
  }
  static Vec multiply_add(Vec sum, Word a, Vec b) { return sum + same_bits<float>(a.bits) * b; }
};

#if defined(__AVX512BF16__)
template <>
struct Packing<Bf16> {
  using Element = Bf16;
  static constexpr int64_t kPerWord = 2;

  static Vec words(const Vec* rows) {
    const IndexVec in_turn = lane_indices() | ((lane_indices() + 16) << 16);
    const auto halves = same_bits<__m512i>(_mm512_cvtne2ps_pbh(rows[1], rows[0]));
    return same_bits<Vec>(_mm512_permutexvar_epi16(same_bits<__m512i>(in_turn), halves));
  }
  static Vec words_along(const Bf16* from, int64_t count) {
    return same_bits<Vec>(_mm512_maskz_loadu_epi16(static_cast<__mmask32>((uint64_t{1} << count) - 1), from));
  }
  static Vec words_across(const Bf16* from, int64_t stride, int64_t rows, int64_t lanes) {
    const auto second = same_bits<BitsVec>(rows > 1 ? load(from + stride, lanes) : Vec{});
    return same_bits<Vec>(same_bits<BitsVec>(load(from, lanes)) >> 16 | second);
  }
  static Vec multiply_add(Vec sum, Word a, Vec b) {
    return _mm512_dpbf16_ps(sum, same_bits<__m512bh>(b), same_bits<__m512bh>(BitsVec{} + a.bits));
  }
};
#endif

ACCELBENCH_ELEMENT Vec load(const Word* from) { return load(reinterpret_cast<const float*>(from)); }
ACCELBENCH_ELEMENT void store(Word* to, Vec words) { store(reinterpret_cast<float*>(to), words); }

/// Hands out consecutive parts of a workspace of 32-bit values.
class Arena {
 public:
  Arena(Workspace kind, int64_t words) : next_(static_cast<Word*>(workspace(kind, words * sizeof(Word)))) {}

  Word* words(int64_t count) { return (next_ += count) - count; }
  float* floats(int64_t count) { return reinterpret_cast<float*>(words(count)); }

 private:
  Word* next_;
};

/// Words (line, k) of up to kLanes lines that run along memory, `stride` apart, go to out[k * out_step +
/// line].
template <typename T>
void pack_transposed(const T* from, int64_t stride, int64_t lines, int64_t length, Word* out,
                     int64_t out_step) {
  constexpr int64_t kSpan = kLanes * Packing<T>::kPerWord;
  const auto pack_square = [&](int64_t first, int64_t count, int64_t filled) __attribute__((always_inline)) {
    Vec rows[kLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i)
      rows[i] = i < filled ? Packing<T>::words_along(from + i * stride + first, count) : Vec{};
    transpose(rows);
#pragma GCC unroll 16
    for (int64_t k = 0; k < kLanes; ++k) {
      if (k * Packing<T>::kPerWord < count)
        store(out + (first / Packing<T>::kPerWord + k) * out_step, rows[k]);
    }
  };
  int64_t first = 0;
  for (; lines >= kLanes && first + kSpan <= length; first += kSpan) pack_square(first, kSpan, kLanes);
  for (; first < length; first += kSpan) pack_square(first, least(kSpan, length - first), lines);
}

/// Word (i, k) is at data[i * step + k * depth_step]. On the right of a GEMM, i counts whole vectors.
struct WordPanel {
  const Word* data;
  int64_t step;
  int64_t depth_step;
};

/// c[kRows, kVectors vectors] (+)= left right, with the sums in registers. Meanwhile it draws `depth` vectors
/// from `ahead` on into the second-level cache, if that is given. Inline it only into a function that does
/// nothing else: beside other work, GCC moves sums to the stack.
template <typename T, int kRows, int kVectors, bool kAccumulates, typename... Ahead>
ACCELBENCH_ELEMENT void multiply_block(WordPanel left, WordPanel right, int64_t depth, float* c,
                                       int64_t c_stride, Ahead... ahead) {
  Vec sums[kRows * kVectors]{};
  int64_t k = 0;
  do {
    (__builtin_prefetch(ahead + k * kLanes, 0, 2), ...);
    Vec columns[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) columns[v] = in_register(load(right.data + v * right.step));
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i)
      sums[i] = Packing<T>::multiply_add(sums[i], left.data[i / kVectors * left.step], columns[i % kVectors]);
    left.data += left.depth_step;
    right.data += right.depth_step;
  } while (++k < depth);
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    float* to = c + i / kVectors * c_stride + i % kVectors * kLanes;
    store(to, kAccumulates ? sums[i] + load(to) : sums[i]);
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
