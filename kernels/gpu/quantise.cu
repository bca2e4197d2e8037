// One pass for the largest magnitude and one for both outputs. A block takes a square tile and transposes its
// bytes through shared memory, so that the stores of either output fill 128-byte lines.
#include "kernels/fp8.hpp"
#include "kernels/gpu/grid_reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kThreads = kReduceThreads;
// Each block of the second pass reduces them all, which saves a launch.
constexpr int64_t kMostPartials = 1024;
constexpr int kTile = 128;
// A thread's patch of the tile. Each of its columns makes one word of the transpose.
constexpr int kPatchRows = 4;
constexpr int kPatchColumns = 8;

struct LargestMagnitude {
  __device__ __forceinline__ static float term(float x) { return same_bits<float>(magnitude_bits(x)); }
  __device__ __forceinline__ static float combine(float a, float b) {
    return same_bits<uint32_t>(a) > same_bits<uint32_t>(b) ? a : b;
  }
};

struct Rounding {
  Fp8Format format;
  Fp8Encoding encoding;
  float factor;

  /// Also stores the scale. Every thread of the block must call it.
  __device__ __forceinline__ Rounding(const Quantise& op, const float* partials, int count)
      : format(op.format), encoding(encoding_of(op.format)) {
    const float scale = fp8_scale(reduce_partials<LargestMagnitude>(partials, count), encoding.limit);
    if (blockIdx.x == 0 && threadIdx.x == 0) *op.scale = scale;
    factor = 1.0F / scale;
  }

  /// A finite scale brings every value within the limit, and means that none is a NaN.
  __device__ __forceinline__ bool is_in_hardware() const { return has_fp8_instruction(format) && factor > 0; }

  template <bool kInHardware>
  __device__ __forceinline__ uint32_t pair(float low, float high) const {
    if constexpr (kInHardware) {
      return round_to_fp8_pair(low * factor, high * factor, format);
    } else {
      return to_fp8(low * factor, encoding) | to_fp8(high * factor, encoding) << 8;
    }
  }
};

template <int N>
struct alignas(N) Codes {
  uint32_t words[N / 4];
};

struct TransposedTile {
  uint32_t words[kTile][kTile / kPatchRows + 1];  // the spare word spreads a column over the banks
};

template <typename T>
__device__ __forceinline__ Pack<Bf16, kPatchColumns> load_as_bf16(const T* x) {
  const auto stored = vector_at<const Pack<T, kPatchColumns>>(x);
  if constexpr (std::is_same_v<T, Bf16>) {
    return stored;
  } else {
    Floats<kPatchColumns> values;
    for (int c = 0; c < kPatchColumns; ++c) values[c] = stored[c];
    return Pack<Bf16, kPatchColumns>::rounded(values);
  }
}

/// Rounds the patch whose first element is number `start`, and stores its part of the plain output.
template <typename T, bool kInHardware>
__device__ __forceinline__ void round_patch(const Quantise& op, const Rounding& rounding, int64_t start,
                                            uint32_t (&by_column)[kPatchColumns]) {
  Pack<Bf16, kPatchColumns> rows[kPatchRows];
#pragma unroll
  for (int r = 0; r < kPatchRows; ++r)
    rows[r] = load_as_bf16(static_cast<const T*>(op.x) + start + r * op.columns);
#pragma unroll
  for (int r = 0; r < kPatchRows; ++r) {
    Codes<kPatchColumns> codes{};
#pragma unroll
    for (int c = 0; c < kPatchColumns; c += 2) {
      const uint32_t pair = rounding.pair<kInHardware>(rows[r][c], rows[r][c + 1]);
      codes.words[c / 4] |= pair << (c % 4 * 8);
      by_column[c] |= (pair & 0xffU) << (r * 8);
      by_column[c + 1] |= pair >> 8 << (r * 8);
    }
    if (op.plain != nullptr)
      vector_at<Codes<kPatchColumns>>(static_cast<uint8_t*>(op.plain) + start + r * op.columns) = codes;
  }
}

__device__ __forceinline__ void store_transposed(const Quantise& op, const TransposedTile& tile, int64_t top,
                                                 int64_t left) {
  const ThreadGroup group(kTile / 16);
  const int64_t row = top + group.rank * 16;
  for (int c = group.index; c < kTile && left + c < op.columns && row < op.rows; c += group.per_block) {
    Codes<16> codes;
    for (int i = 0; i < 4; ++i) codes.words[i] = tile.words[c][group.rank * 4 + i];
    vector_at<Codes<16>>(static_cast<uint8_t*>(op.transposed) + (left + c) * op.rows + row) = codes;
  }
}

/// For aligned operands whose sizes are multiples of 16, as those of an fp8 GEMM are.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    quantise_tiles_kernel(Quantise op, const float* partials, int count, int64_t tiles_across,
                          int64_t tiles) {
  const Rounding rounding(op, partials, count);
  const ThreadGroup group(kTile / kPatchColumns);
  auto& transposed = shared_memory<TransposedTile>();
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Division place = divide(tile, tiles_across);
    const int64_t top = place.quotient * kTile;
    const int64_t left = place.remainder * kTile;
    const int column = group.rank * kPatchColumns;
    for (int row = group.index * kPatchRows; row < kTile && top + row < op.rows && left + column < op.columns;
         row += group.per_block * kPatchRows) {
      uint32_t by_column[kPatchColumns]{};
      const int64_t start = (top + row) * op.columns + left + column;
      if (rounding.is_in_hardware()) {
        round_patch<T, true>(op, rounding, start, by_column);
      } else {
        round_patch<T, false>(op, rounding, start, by_column);
      }
      for (int c = 0; c < kPatchColumns; ++c) transposed.words[column + c][row / kPatchRows] = by_column[c];
    }
    if (op.transposed == nullptr) continue;
    __syncthreads();
    store_transposed(op, transposed, top, left);
    __syncthreads();  // the next tile overwrites this one
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads)
    quantise_elements_kernel(Quantise op, const float* partials, int count) {
  const Rounding rounding(op, partials, count);
  const int64_t stride = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < op.rows * op.columns; i += stride) {
    const float scaled = as_bf16(static_cast<const T*>(op.x)[i]) * rounding.factor;
    const auto code = static_cast<uint8_t>(to_fp8(scaled, rounding.encoding));
    const Division place = divide(i, op.columns);
    if (op.plain != nullptr) static_cast<uint8_t*>(op.plain)[i] = code;
    if (op.transposed != nullptr)
      static_cast<uint8_t*>(op.transposed)[place.remainder * op.rows + place.quotient] = code;
  }
}

}  // namespace

void quantise(const Quantise& op, Launch where) {
  const int64_t count = op.rows * op.columns;
  with_type(op.dtype, [&]<typename T>() {
    const int partials =
        launch_reduce<LargestMagnitude>("quantise", static_cast<const T*>(op.x), count, kMostPartials, where);
    if (count > 0 && aligned_16(op.x, op.plain, op.transposed) && op.rows % 16 == 0 && op.columns % 16 == 0) {
      const int64_t tiles_across = ceil_div(op.columns, kTile);
      const int64_t tiles = tiles_across * ceil_div(op.rows, kTile);
      launch("quantise", quantise_tiles_kernel<T>, tiles, kThreads, where, op, where.scratch, partials,
             tiles_across, tiles);
    } else {
      // An empty matrix still has a scale.
      const int64_t blocks = std::clamp<int64_t>(ceil_div(count, kThreads), 1, kReducePartials);
      launch("quantise", quantise_elements_kernel<T>, blocks, kThreads, where, op, where.scratch, partials);
    }
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
