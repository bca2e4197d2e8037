// GEMMs with one small size, as LoRA's are. Each element of the large operand serves so few products that
// packing it through memory would take as long as they do.
#include "kernels/cpu/gemm_parts.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

constexpr int64_t kThin = 64;

template <typename T, int kVectors, bool kAccumulates>
__attribute__((noinline)) void multiply_thin_block(WordPanel left, WordPanel right, int64_t words,
                                                   float* sums) {
  multiply_block<T, kBlockRows, kVectors, kAccumulates>(left, right, words, sums, kBlockColumns);
}

/// `right` has strips of `words`, for `columns`.
template <typename T, bool kAccumulates>
ACCELBENCH_ELEMENT void multiply_thin(WordPanel left, const Word* right, int64_t words, int64_t columns,
                                      float* sums) {
  const auto multiply = columns > 2 * kLanes ? multiply_thin_block<T, 3, kAccumulates>
                        : columns > kLanes   ? multiply_thin_block<T, 2, kAccumulates>
                                             : multiply_thin_block<T, 1, kAccumulates>;
  multiply(left, {right, words * kLanes, kLanes}, words, sums);
}

/// For a right operand of few columns. The left is read where it lies.
template <typename T, typename Out>
void multiply_by_small(const Gemm& args) {
  constexpr int64_t kTaskRows = 32;
  const int64_t words = args.depth / Packing<T>::kPerWord;
  const int64_t stride = args.left.stride / Packing<T>::kPerWord;
  Word* right = Arena(Workspace::shared, divide_up(args.columns, kLanes) * kLanes * words).words(0);
  Lines<T>{static_cast<const T*>(args.right.data), args.right.stride, args.right.is_transposed}.pack(
      {0, args.columns}, {0, args.depth}, right);

  for_each_task(divide_up(args.rows, kTaskRows), [&](int64_t task) {
    const Destination<T, Out> to{static_cast<Out*>(args.out.data), args.out.stride, args.accumulate,
                                 static_cast<const T*>(args.bias)};
    const int64_t end = least((task + 1) * kTaskRows, args.rows);
    for (int64_t row = task * kTaskRows; row < end; row += kBlockRows) {
      // The last block starts early, so that it reads nothing past the end.
      const int64_t top = least(row, args.rows - kBlockRows);
      const WordPanel left{static_cast<const Word*>(args.left.data) + top * stride, stride, 1};
      for (int64_t column = 0; column < args.columns; column += kBlockColumns) {
        const int64_t width = least(kBlockColumns, args.columns - column);
        alignas(64) float sums[kBlockRows * kBlockColumns];
        multiply_thin<T, false>(left, right + column * words, words, width, sums);
        const auto finish = [&](int64_t count) __attribute__((always_inline)) {
          for (int64_t i = row - top; i < kBlockRows; ++i) {
            for_each_vector(count, [&](int64_t j, int64_t n) {
              to.finish(load(sums + i * kBlockColumns + j), top + i, column + j, n);
            });
          }
        };
        width == kBlockColumns ? finish(kBlockColumns) : finish(width);
      }
    }
  });
}

/// out(i, j) is at data[i * thin_step + j * wide_step].
struct WeightGradient {
  MatrixView thin;  ///< both operands have a row for each token
  MatrixView wide;
  int64_t thin_size;
  int64_t wide_size;
  int64_t thin_step;
  int64_t wide_step;
};

/// For a small result. A task takes some columns of the wide operand, and packs a few tokens of them at a
/// time.
template <typename T>
void sum_over_tokens(const Gemm& args, const WeightGradient& shape) {
  constexpr int64_t kPerWord = Packing<T>::kPerWord;
  constexpr int64_t kWords = 32;
  constexpr int64_t kBlocks = 2;
  const int64_t words = divide_up(args.depth, kPerWord);
  Word* thin = Arena(Workspace::shared, divide_up(shape.thin_size, kLanes) * kLanes * words).words(0);
  Lines<T>{static_cast<const T*>(shape.thin.data), shape.thin.stride, false}.pack({0, shape.thin_size},
                                                                                  {0, args.depth}, thin);

  for_each_task(divide_up(shape.wide_size, kBlocks * kBlockColumns), [&](int64_t task) {
    const Span columns =
        span_from(task * kBlocks * kBlockColumns, kBlocks * kBlockColumns, {0, shape.wide_size});
    alignas(64) Word wide[kWords * kBlocks * kBlockColumns];
    alignas(64) float sums[kBlocks][kThin * kBlockColumns]{};
    for (int64_t word = 0; word < words; word += kWords) {
      const Span tokens = span_from(word * kPerWord, kWords * kPerWord, {0, args.depth});
      const int64_t count = divide_up(tokens.count, kPerWord);
      Lines<T>{static_cast<const T*>(shape.wide.data), shape.wide.stride, false, kWords * kPerWord}.pack(
          columns, tokens, wide);
      for (int64_t j = 0; j < columns.count; j += kBlockColumns) {
        for (int64_t i = 0; i < shape.thin_size; i += kBlockRows) {
          multiply_thin<T, true>({thin + (i / kLanes * words + word) * kLanes + i % kLanes, 1, kLanes},
                                 wide + j * count, count, columns.count - j,
                                 sums[j / kBlockColumns] + i * kBlockColumns);
        }
      }
    }
    float* out = static_cast<float*>(args.out.data) + columns.first * shape.wide_step;
    for (int64_t j = 0; j < columns.count; ++j) {
      for (int64_t i = 0; i < shape.thin_size; ++i) {
        float& total = out[i * shape.thin_step + j * shape.wide_step];
        total =
            (args.accumulate ? total : 0) + sums[j / kBlockColumns][i * kBlockColumns + j % kBlockColumns];
      }
    }
  });
}

/// Whether the left operand's rows are words as they lie.
template <typename T>
bool is_made_of_words(const Gemm& args) {
  constexpr int64_t kPerWord = Packing<T>::kPerWord;
  return sizeof(T) * kPerWord == sizeof(Word) && !args.left.is_transposed && args.depth % kPerWord == 0 &&
         args.left.stride % kPerWord == 0 && reinterpret_cast<uintptr_t>(args.left.data) % sizeof(Word) == 0;
}

}  // namespace

bool thin_gemm(const Gemm& args) {
  // Beyond this the small operand leaves the cache, and one fp32 sum grows long.
  constexpr int64_t kMostDepth = 4096;
  bool is_done = false;
  with_types(args.dtype, args.out_dtype, [&]<typename T, typename Out>() {
    const bool is_weight_gradient = args.left.is_transposed && !args.right.is_transposed &&
                                    args.out_dtype == DType::f32 && args.bias == nullptr;
    if (is_weight_gradient && least(args.rows, args.columns) <= kThin) {
      sum_over_tokens<T>(
          args, args.rows <= args.columns
                    ? WeightGradient{args.left, args.right, args.rows, args.columns, args.out.stride, 1}
                    : WeightGradient{args.right, args.left, args.columns, args.rows, 1, args.out.stride});
      is_done = true;
    } else if (args.columns <= kThin && args.depth <= kMostDepth && args.rows >= kBlockRows &&
               is_made_of_words<T>(args)) {
      multiply_by_small<T, Out>(args);
      is_done = true;
    }
  });
  return is_done;
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
