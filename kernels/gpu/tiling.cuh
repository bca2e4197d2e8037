// The grid of a kernel whose threads never talk to each other: one tile for each thread group.
#pragma once

#include <cstdint>

#include "kernels/gpu/launch.cuh"
#include "kernels/gpu/slice.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int kTileThreads = 256;

/// A [rows, width] matrix in slices of N columns.
template <int N>
struct Tiling {
  int64_t width;
  int group_size;
  int64_t tiles_per_row;
  int64_t tiles;

  Tiling(int64_t rows, int64_t row_width)
      : width(row_width),
        group_size(power_of_two_for(ceil_div(width, N), 1, kTileThreads)),
        tiles_per_row(ceil_div(width, group_size * N)),
        tiles(rows * tiles_per_row) {}

  int64_t blocks() const { return ceil_div(tiles, kTileThreads / group_size); }

  /// Calls body(row, slice) for each of this thread's slices.
  template <bool kVectorised, typename Body>
  __device__ __forceinline__ void for_each_slice(Body body) const {
    const ThreadGroup group(group_size);
    const int64_t groups = int64_t{gridDim.x} * group.per_block;
    for (int64_t tile = int64_t{blockIdx.x} * group.per_block + group.index; tile < tiles; tile += groups) {
      const Division place = divide(tile, tiles_per_row);
      const Slice<N, kVectorised> slice(group, place.remainder, width);
      if (!slice.empty()) body(place.quotient, slice);
    }
  }
};

/// Launches one of a kernel's two instances over a flat array: the vectorised one on the whole packs if the
/// operands are `aligned`, and the scalar one on the rest. Each gets the index of its first element.
template <typename Op, int N>
void launch_flat(const char* name, void (*vectorised)(Op, int64_t, Tiling<N>),
                 void (*scalar)(Op, int64_t, Tiling<N>), bool aligned, const Op& op, Launch where) {
  const Tiling<N> body(1, aligned ? op.count / N * N : 0);
  const Tiling<N> rest(1, op.count - body.width);
  launch(name, vectorised, body.blocks(), kTileThreads, where, op, 0, body);
  launch(name, scalar, rest.blocks(), kTileThreads, where, op, body.width, rest);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
