// Sums down the columns of a matrix, in a fixed order: over the groups of a block, then over blocks.
#pragma once

#include <cstdint>

#include "kernels/gpu/slice.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

/// Every group brings its values for one tile. Calls emit(column, sum over the groups) once for each of the
/// tile's columns below `width`. Every thread of the block must call it.
template <int kThreads, bool kVectorised, int N, typename Emit>
__device__ __forceinline__ void sum_over_groups(const Floats<N>& values, const ThreadGroup& group,
                                                int64_t tile, int64_t width, Emit emit) {
  auto& by_group = shared_memory<Floats<kThreads * N>>();
  const int tile_width = group.size * N;
  const Slice<N, kVectorised> slice(group, 0, tile_width);
  for (int i = 0; i < N; ++i)
    by_group[group.index * tile_width + static_cast<int>(slice.column(i))] = values[i];
  __syncthreads();
  for (int i = static_cast<int>(threadIdx.x); i < tile_width && tile * tile_width + i < width;
       i += kThreads) {
    float sum = 0;
    for (int other = 0; other < group.per_block; ++other) sum += by_group[other * tile_width + i];
    emit(tile * tile_width + i, sum);
  }
  __syncthreads();  // the next tile overwrites the values
}

inline constexpr int kSumThreads = 512;
inline constexpr int kSumColumns = 32;

/// totals[column] += the sum of that column of the [rows, width] matrix. A block takes kSumColumns columns
/// at a time, and its groups share the rows.
template <typename T>
__global__ void __launch_bounds__(kSumThreads)
    column_sums_kernel(const float* matrix, int rows, int64_t width, T* totals) {
  const ThreadGroup group(kSumColumns);
  for (int64_t tile = blockIdx.x; tile * kSumColumns < width; tile += gridDim.x) {
    const int64_t own_column = tile * kSumColumns + group.rank;
    Floats<1> share{};
    if (own_column < width) {
#pragma unroll 8
      for (int row = group.index; row < rows; row += kSumThreads / kSumColumns)
        share[0] += matrix[row * width + own_column];
    }
    sum_over_groups<kSumThreads, false>(share, group, tile, width, [&](int64_t column, float sum) {
      assign(totals[column], to_float(totals[column]) + sum);
    });
  }
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
