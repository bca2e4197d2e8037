// One pass for the scale and one for both outputs. A block takes a square tile and transposes its bytes
// through shared memory, so that the stores of either output fill 128-byte lines.
#include "kernels/fp8.hpp"
#include "kernels/gpu/fold.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kThreads = 256;
constexpr int kTile = 128;
// A thread's patch of the tile. Each of its columns makes one word of the transpose.
constexpr int kPatchRows = 4;
constexpr int kPatchColumns = 8;

struct ScaleOfLargest {
  float limit;

  __device__ __forceinline__ static float term(float x) { return same_bits<float>(magnitude_bits(x)); }
  __device__ __forceinline__ static float combine(float a, float b) {
    return same_bits<uint32_t>(a) > same_bits<uint32_t>(b) ? a : b;
  }
  __device__ __forceinline__ float finish(float largest) const { return fp8_scale(largest, limit); }
};

template <int N>
struct alignas(N) Codes {
  uint32_t words[N / 4];
};

struct TransposedTile {
  uint32_t words[kTile][kTile / kPatchRows + 1];  // the spare word spreads a column over the banks
};

/// Rounds the patch whose first element is number `start`, and stores its part of the plain output.
template <typename T>
__device__ __forceinline__ void round_patch(const Quantise& op, const Fp8Encoding& encoding, float factor,
                                            int64_t start, uint32_t (&by_column)[kPatchColumns]) {
  Pack<T, kPatchColumns> rows[kPatchRows];
#pragma unroll
  for (int r = 0; r < kPatchRows; ++r) {
    rows[r] = vector_at<const Pack<T, kPatchColumns>>(static_cast<const T*>(op.x) + start + r * op.columns);
  }
#pragma unroll
  for (int r = 0; r < kPatchRows; ++r) {
    Codes<kPatchColumns> codes{};
#pragma unroll
    for (int c = 0; c < kPatchColumns; ++c) {
      const uint32_t code = to_fp8(rows[r][c] * factor, encoding);
      codes.words[c / 4] |= code << (c % 4 * 8);
      by_column[c] |= code << (r * 8);
    }
    if (op.plain != nullptr)
      vector_at<Codes<kPatchColumns>>(static_cast<uint8_t*>(op.plain) + start + r * op.columns) = codes;
  }
}

__device__ __forceinline__ void store_transposed(const Quantise& op, const TransposedTile& tile, int64_t top,
                                                 int64_t left) {
  const Team team(kTile / 16);
  const int64_t row = top + team.member * 16;
  for (int c = team.index; c < kTile && left + c < op.columns && row < op.rows; c += team.per_block) {
    Codes<16> codes;
    for (int i = 0; i < 4; ++i) codes.words[i] = tile.words[c][team.member * 4 + i];
    vector_at<Codes<16>>(static_cast<uint8_t*>(op.transposed) + (left + c) * op.rows + row) = codes;
  }
}

/// For aligned operands whose sizes are multiples of 16, as those of an fp8 product are.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    round_tiles(Quantise op, Fp8Encoding encoding, int64_t tiles_across, int64_t tiles) {
  const float factor = 1.0F / *op.scale;
  const Team team(kTile / kPatchColumns);
  auto& transposed = shared_memory<TransposedTile>();
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Division place = divide(tile, tiles_across);
    const int64_t top = place.quotient * kTile;
    const int64_t left = place.remainder * kTile;
    const int column = team.member * kPatchColumns;
    for (int row = team.index * kPatchRows; row < kTile && top + row < op.rows && left + column < op.columns;
         row += team.per_block * kPatchRows) {
      uint32_t by_column[kPatchColumns]{};
      round_patch<T>(op, encoding, factor, (top + row) * op.columns + left + column, by_column);
      for (int c = 0; c < kPatchColumns; ++c) transposed.words[column + c][row / kPatchRows] = by_column[c];
    }
    if (op.transposed == nullptr) continue;
    __syncthreads();
    store_transposed(op, transposed, top, left);
    __syncthreads();  // the next tile overwrites this one
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) round_elements(Quantise op, Fp8Encoding encoding) {
  const float factor = 1.0F / *op.scale;
  const int64_t stride = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < op.rows * op.columns; i += stride) {
    const auto code =
        static_cast<uint8_t>(to_fp8(to_float(static_cast<const T*>(op.x)[i]) * factor, encoding));
    const Division place = divide(i, op.columns);
    if (op.plain != nullptr) static_cast<uint8_t*>(op.plain)[i] = code;
    if (op.transposed != nullptr)
      static_cast<uint8_t*>(op.transposed)[place.remainder * op.rows + place.quotient] = code;
  }
}

}  // namespace

void quantise(const Quantise& op, Launch where) {
  const Fp8Encoding encoding = encoding_of(op.format);
  const int64_t count = op.rows * op.columns;
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    launch_fold("quantise", ScaleOfLargest{encoding.limit}, static_cast<const T*>(op.x), count, op.scale,
                where);
    if (aligned_16(op.x, op.plain, op.transposed) && op.rows % 16 == 0 && op.columns % 16 == 0) {
      const int64_t tiles_across = ceil_div(op.columns, kTile);
      const int64_t tiles = tiles_across * ceil_div(op.rows, kTile);
      launch("quantise", round_tiles<T>, tiles, kThreads, where, op, encoding, tiles_across, tiles);
    } else {
      launch("quantise", round_elements<T>, ceil_div(count, kThreads), kThreads, where, op, encoding);
    }
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
