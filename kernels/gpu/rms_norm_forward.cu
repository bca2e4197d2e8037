// A team takes a row and keeps it in registers between the sum of squares and the scaling. Only columns
// beyond the largest team's reach are read twice.
#include <cmath>

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kUsualThreads = 256;
constexpr int kMostThreads = 512;

template <bool kWide>
constexpr int kHeldTiles = kWide ? 4 : 2;

template <typename T, int N>
__device__ __forceinline__ Pack<T, N> add(const Pack<T, N>& a, const Pack<T, N>& b) {
  Floats<N> sum;
  for (int i = 0; i < N; ++i) sum[i] = a[i] + b[i];
  return Pack<T, N>::rounded(sum);
}

template <typename T, int N>
__device__ __forceinline__ float sum_of_squares(const Pack<T, N>& s) {
  float sum = 0;
  for (int i = 0; i < N; ++i) sum += s[i] * s[i];
  return sum;
}

template <typename T, int N>
__device__ __forceinline__ Floats<N> scaled(const Pack<T, N>& s, float rstd, const Pack<T, N>& weight) {
  Floats<N> y;
  for (int i = 0; i < N; ++i) y[i] = s[i] * rstd * weight[i];
  return y;
}

template <typename T, bool kWide>
__device__ __forceinline__ void normalise_row(const RmsNormForward& op, const Team& team, int64_t row,
                                              bool exists) {
  constexpr int N = kRowSlice<T, kWide>;
  constexpr int kHeld = kHeldTiles<kWide>;
  const int64_t width = exists ? op.shape.width : 0;
  const auto slice = [&](int64_t tile) { return Slice<N, kWide>(team, tile, width); };
  const bool has_branch = op.branch.data != nullptr;
  const RowPlace place(op.shape, exists ? row : 0);
  const T* x = place.in<T>(op.x);
  const T* branch = has_branch ? place.in<T>(op.branch) : nullptr;
  T* sum = has_branch ? place.in<T>(op.sum) : nullptr;

  // All loads come before the first store, which the compiler would not let them pass.
  Pack<T, N> held[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) held[tile] = slice(tile).load(x);
  if (has_branch) {
    Pack<T, N> addends[kHeld];
#pragma unroll
    for (int tile = 0; tile < kHeld; ++tile) addends[tile] = slice(tile).load(branch);
#pragma unroll
    for (int tile = 0; tile < kHeld; ++tile) {
      held[tile] = add(held[tile], addends[tile]);
      slice(tile).store(sum, held[tile]);
    }
  }
  float squares = 0;
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) squares += sum_of_squares(held[tile]);
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) {
    Pack<T, N> s = slice(tile).load(x);
    if (has_branch) {
      s = add(s, slice(tile).load(branch));
      slice(tile).store(sum, s);
    }
    squares += sum_of_squares(s);
  }

  const float rstd = 1.0F / sqrtf(team_sum(squares, team) / static_cast<float>(op.shape.width) + op.epsilon);
  if (exists && team.member == 0) op.rstd[row] = rstd;

  const auto* weight = static_cast<const T*>(op.weight);
  T* y = place.in<T>(op.y);
  Pack<T, N> weights[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) weights[tile] = slice(tile).load(weight);
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) slice(tile).store(y, scaled(held[tile], rstd, weights[tile]));
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) {
    slice(tile).store(y, scaled(slice(tile).load(has_branch ? sum : x), rstd, slice(tile).load(weight)));
  }
}

template <typename T, bool kWide>
__global__ void __launch_bounds__(kMostThreads) normalise_rows(RmsNormForward op, int team_size) {
  const Team team(team_size);
  const int64_t rows = op.shape.tokens * op.shape.heads;
  const int64_t teams = int64_t{gridDim.x} * team.per_block;
  // A team with no row left still joins the block's barriers.
  for (int64_t first = int64_t{blockIdx.x} * team.per_block; first < rows; first += teams) {
    normalise_row<T, kWide>(op, team, first + team.index, first + team.index < rows);
  }
}

template <typename T, bool kWide>
void launch_rows(const RmsNormForward& op, Launch where) {
  const int team_size =
      row_team_size(ceil_div(op.shape.width, kRowSlice<T, kWide>), kHeldTiles<kWide>, kMostThreads);
  const int threads = std::max(team_size, kUsualThreads);
  const int64_t blocks = ceil_div(op.shape.tokens * op.shape.heads, threads / team_size);
  launch("rms_norm_forward", normalise_rows<T, kWide>, blocks, threads, where, op, team_size);
}

}  // namespace

void rms_norm_forward(const RmsNormForward& op, Launch where) {
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    const bool wide = aligned_16(op.weight) && rows_aligned_16<T>(op.shape.width, op.x, op.y) &&
                      (op.branch.data == nullptr || rows_aligned_16<T>(op.shape.width, op.branch, op.sum));
    (wide ? launch_rows<T, true> : launch_rows<T, false>)(op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
