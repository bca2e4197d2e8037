// The grid of a kernel whose threads never talk to each other: one tile for each team.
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
  int team_size;
  int64_t tiles_per_row;
  int64_t tiles;

  Tiling(int64_t rows, int64_t row_width)
      : width(row_width),
        team_size(power_of_two_for(ceil_div(width, N), 1, kTileThreads)),
        tiles_per_row(ceil_div(width, team_size * N)),
        tiles(rows * tiles_per_row) {}

  int64_t blocks() const { return ceil_div(tiles, kTileThreads / team_size); }

  /// Calls body(row, slice) for each of this thread's slices.
  template <bool kWide, typename Body>
  __device__ __forceinline__ void for_each_slice(Body body) const {
    const Team team(team_size);
    const int64_t teams = int64_t{gridDim.x} * team.per_block;
    for (int64_t tile = int64_t{blockIdx.x} * team.per_block + team.index; tile < tiles; tile += teams) {
      const Division place = divide(tile, tiles_per_row);
      const Slice<N, kWide> slice(team, place.remainder, width);
      if (!slice.empty()) body(place.quotient, slice);
    }
  }
};

/// Launches one of a kernel's two instances over a flat array: the wide one on the whole packs if the
/// operands are `aligned`, and the narrow one on the rest. Each gets the index of its first element.
template <typename Op, int N>
void launch_flat(const char* name, void (*wide)(Op, int64_t, Tiling<N>),
                 void (*narrow)(Op, int64_t, Tiling<N>), bool aligned, const Op& op, Launch where) {
  const Tiling<N> body(1, aligned ? op.count / N * N : 0);
  const Tiling<N> rest(1, op.count - body.width);
  launch(name, wide, body.blocks(), kTileThreads, where, op, 0, body);
  launch(name, narrow, rest.blocks(), kTileThreads, where, op, body.width, rest);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
