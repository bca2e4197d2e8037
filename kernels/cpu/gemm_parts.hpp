// What the blocked GEMM and the thin ones share: packing an operand, and storing sums.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/register_block.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

inline constexpr int kBlockRows = kLanes / 2;
inline constexpr int kBlockVectors = 3;
inline constexpr int64_t kBlockColumns = kBlockVectors * kLanes;

struct Span {
  int64_t first;
  int64_t count;
};

constexpr Span span_from(int64_t first, int64_t length, Span within) {
  return {first, least(length, within.first + within.count - first)};
}

/// An operand as lines, the rows of the left or the columns of the right, which run along the depth.
template <typename T>
struct Lines {
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;

  void pack(Span lines, Span depth, Word* out) const {
    const int64_t strip_words = divide_up(depth.count, kPerWord) * kLanes;
    if (run_along_memory) {
      for (int64_t line = 0; line < lines.count; line += kLanes, out += strip_words)
        pack_transposed(data + (lines.first + line) * stride + depth.first, stride, lines.count - line,
                        depth.count, out, kLanes);
      return;
    }
    const T* from = data + depth.first * stride + lines.first;
    for (int64_t k = 0; k < depth.count; k += kPerWord, from += kPerWord * stride, out += kLanes) {
      for_each_vector(lines.count, [&](int64_t line, int64_t n) {
        for (int64_t row = 0; row < kPerWord; ++row)
          __builtin_prefetch(from + (rows_ahead + row) * stride + line);
        store(out + line / kLanes * strip_words,
              Packing<T>::words_across(from + line, stride, depth.count - k, n));
      });
    }
  }

  const T* data;
  int64_t stride;
  bool run_along_memory;
  int64_t rows_ahead = 8;  ///< that it prefetches, where they do not
};

/// What one pass over a part of the depth does with its sums.
template <typename T, typename Out>
struct Destination {
  ACCELBENCH_ELEMENT void finish(Vec sum, int64_t row, int64_t column, int64_t lanes) const {
    if (earlier != nullptr) sum += load(earlier + row * partial_stride + column);
    if (later != nullptr) return store(later + row * partial_stride + column, sum);
    if (bias != nullptr) sum += load(bias + column, lanes);
    Out* to = out + row * stride + column;
    store(to, accumulate ? load(to, lanes) + sum : sum, lanes);
  }

  // From the slab's corner.
  Out* out;
  int64_t stride;
  bool accumulate;
  const T* bias;
  /// The fp32 sums of the parts before, and where they go if more follow, so that bf16 is rounded once.
  const float* earlier;
  float* later;
  int64_t partial_stride;
};

/// False, with nothing done, unless its result is as thin as a LoRA rank and its layouts suit.
bool thin_gemm(const Gemm& args);

}  // namespace accelbench::kernels::ACCELBENCH_ISA
