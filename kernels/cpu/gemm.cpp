// A blocked GEMM. Both operands are packed into strips, [depth word, kLanes lines], so that one
// loop serves every layout. A slab of the right operand is shared, and each task packs its own rows of the
// left.
#include "kernels/cpu/gemm_parts.hpp"
#include "kernels/cpu/isa_set.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

// A task's rows stay in the second-level cache, and a slab in the third.
constexpr int64_t kMostDepthWords = 32 * kLanes;
constexpr int64_t kMostTaskRows = 128;
constexpr int64_t kMostSlabColumns = 64 * 48;
constexpr int64_t kMostSlabRows = 2048;

/// The length of the fewest equal parts of `total` that are at most `most` long, as a multiple of `unit`.
constexpr int64_t part_length(int64_t total, int64_t most, int64_t unit) {
  return divide_up(divide_up(total, divide_up(total, most)), unit) * unit;
}

template <typename T, int kVectors>
__attribute__((noinline)) void multiply_rows(const Word* left, const Word* right, int64_t depth_words,
                                             float* sums, const Word* ahead) {
  multiply_block<T, kBlockRows, kVectors, false>({left, 1, kLanes}, {right, depth_words * kLanes, kLanes},
                                                 depth_words, sums, kBlockColumns, ahead);
}

/// `left` has the strips of `rows`, and `right` those of `columns`, kVectors of them.
template <int kVectors, typename T, typename Out>
__attribute__((flatten)) void multiply_strips(const Word* left, const Word* right, int64_t depth_words,
                                              Span rows, Span columns, const Destination<T, Out>& given) {
  const Destination<T, Out> to = given;
  const Word* next_strips = right + kVectors * kLanes * depth_words;
  for (int64_t row = 0; row < rows.count; row += kBlockRows) {
    const int64_t top = rows.first + row;
    const int64_t height = least(kBlockRows, rows.count - row);
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < kVectors * kLanes; j += 16) {
        if (to.later == nullptr) __builtin_prefetch(to.out + (top + i) * to.stride + columns.first + j, 1);
        if (to.earlier != nullptr)
          __builtin_prefetch(to.earlier + (top + i) * to.partial_stride + columns.first + j);
      }
    }
    alignas(64) float sums[kBlockRows * kBlockColumns];
    multiply_rows<T, kVectors>(
        left + row / kLanes * kLanes * depth_words + row % kLanes, right, depth_words, sums,
        next_strips + least(row / kBlockRows, kBlockVectors - 1) * depth_words * kLanes);
    const auto finish = [&](int64_t width) {
      for (int64_t i = 0; i < height; ++i) {
        for_each_vector(width, [&](int64_t j, int64_t n) {
          to.finish(load(sums + i * kBlockColumns + j), top + i, columns.first + j, n);
        });
      }
    };
    columns.count == kVectors* kLanes ? finish(kVectors * kLanes) : finish(columns.count);
  }
}

template <typename T, typename Out>
class BlockedGemm {
 public:
  explicit BlockedGemm(const Gemm& args) : args_(args) {}

  void run() {
    const Span all_rows{0, args_.rows};
    const Span all_columns{0, args_.columns};
    const Span all_depth{0, args_.depth};
    for (int64_t column = 0; column < args_.columns; column += slab_columns_) {
      for (int64_t row = 0; row < args_.rows; row += slab_rows_) {
        for (int64_t k = 0; k < args_.depth; k += depth_part_) {
          multiply_slab(span_from(row, slab_rows_, all_rows), span_from(column, slab_columns_, all_columns),
                        span_from(k, depth_part_, all_depth));
        }
      }
    }
  }

 private:
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;

  Destination<T, Out> destination(Span rows, Span columns, Span depth) const {
    const bool is_first = depth.first == 0;
    const bool is_last = depth.first + depth.count == args_.depth;
    return {static_cast<Out*>(args_.out.data) + rows.first * args_.out.stride + columns.first,
            args_.out.stride,
            args_.accumulate || (!is_first && !has_partials_),
            is_last && args_.bias != nullptr ? static_cast<const T*>(args_.bias) + columns.first : nullptr,
            has_partials_ && !is_first ? partials_ : nullptr,
            has_partials_ && !is_last ? partials_ : nullptr,
            slab_columns_};
  }

  void multiply_slab(Span rows, Span columns, Span depth) const {
    constexpr int64_t kPackedAtOnce = 4 * kBlockColumns;
    const int64_t words = divide_up(depth.count, kPerWord);
    for_each_task(divide_up(columns.count, kPackedAtOnce), [&](int64_t task) {
      right_.pack(span_from(columns.first + task * kPackedAtOnce, kPackedAtOnce, columns), depth,
                  slab_ + task * kPackedAtOnce * words);
    });

    // Several tasks a thread, so that they end together. Columns are cut only if the rows are too few.
    const int64_t wanted = 8 * cpu_threads();
    const int64_t task_rows = least(kMostTaskRows, divide_up(rows.count, wanted * 32) * 32);
    const int64_t down = divide_up(rows.count, task_rows);
    const int64_t task_columns =
        divide_up(columns.count, divide_up(wanted, down) * kBlockColumns) * kBlockColumns;
    const Destination<T, Out> to = destination(rows, columns, depth);
    for_each_task(down * divide_up(columns.count, task_columns), [&](int64_t task) {
      const Span own_rows = span_from(task % down * task_rows, task_rows, {0, rows.count});
      const Span own_columns = span_from(task / down * task_columns, task_columns, {0, columns.count});
      Word* left = Arena(Workspace::per_task, task_rows * words).words(0);
      left_.pack({rows.first + own_rows.first, own_rows.count}, depth, left);
      for (int64_t j = own_columns.first; j < own_columns.first + own_columns.count; j += kBlockColumns) {
        const Span block = span_from(j, kBlockColumns, own_columns);
        const auto multiply = block.count > 2 * kLanes ? multiply_strips<3, T, Out>
                              : block.count > kLanes   ? multiply_strips<2, T, Out>
                                                       : multiply_strips<1, T, Out>;
        multiply(left, slab_ + j * words, words, own_rows, block, to);
      }
    });
  }

  const Gemm& args_;
  Lines<T> left_{static_cast<const T*>(args_.left.data), args_.left.stride, !args_.left.is_transposed};
  Lines<T> right_{static_cast<const T*>(args_.right.data), args_.right.stride, args_.right.is_transposed};
  int64_t depth_part_ = part_length(args_.depth, kMostDepthWords* kPerWord, kLanes* kPerWord);
  bool has_partials_ = sizeof(Out) < sizeof(float) && depth_part_ < args_.depth;
  int64_t slab_columns_ = part_length(args_.columns, kMostSlabColumns, kBlockColumns);
  int64_t slab_rows_ = has_partials_ ? part_length(args_.rows, kMostSlabRows, kLanes) : args_.rows;
  int64_t slab_words_ = slab_columns_ * depth_part_ / kPerWord;
  Arena arena_{Workspace::shared, slab_words_ + (has_partials_ ? slab_rows_ * slab_columns_ : 0)};
  Word* slab_ = arena_.words(slab_words_);
  float* partials_ = arena_.floats(0);
};

}  // namespace

void gemm(const Gemm& args) {
  if (args.rows == 0 || args.columns == 0 || thin_gemm(args)) return;
  with_types(args.dtype, args.out_dtype,
             [&]<typename T, typename Out>() { BlockedGemm<T, Out>(args).run(); });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
