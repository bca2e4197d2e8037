// A fixed number of blocks walk the rows, a team to a row. Each thread keeps its columns' share of the
// weight gradient in registers, and each block leaves one partial row of it in scratch memory.
#include "kernels/gpu/column_sums.cuh"
#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kThreads = 512;

template <typename T, bool kWide>
constexpr int kHeldTiles = kWide ? 16 / kPackSize<T> : 2;

template <typename T, int N>
struct Inputs {
  Pack<T, N> dy;
  Pack<T, N> x;
  Pack<T, N> weight;
  Pack<T, N> old_dx;

  __device__ __forceinline__ float dot() const {
    float sum = 0;
    for (int i = 0; i < N; ++i) sum += dy[i] * weight[i] * x[i];
    return sum;
  }

  /// `projection` is the row's mean of dy * weight * x * rstd.
  __device__ __forceinline__ Floats<N> dx(float rstd, float projection) const {
    Floats<N> result;
    for (int i = 0; i < N; ++i) result[i] = old_dx[i] + rstd * (dy[i] * weight[i] - x[i] * rstd * projection);
    return result;
  }

  template <typename Total>
  __device__ __forceinline__ Floats<N> added_to_weight_grad(const Total& total, float rstd) const {
    Floats<N> result;
    for (int i = 0; i < N; ++i) result[i] = total[i] + dy[i] * (x[i] * rstd);
    return result;
  }
};

/// Columns beyond the held tiles add straight to `partial`: a team that has any is alone in its block.
template <typename T, bool kWide, int N, int kHeld>
__device__ __forceinline__ void backpropagate_row(const RmsNormBackward& op, const Team& team, int64_t row,
                                                  bool exists, Floats<N> (&weight_grad)[kHeld],
                                                  float* partial) {
  const int64_t width = exists ? op.shape.width : 0;
  const auto slice = [&](int64_t tile) { return Slice<N, kWide>(team, tile, width); };
  const RowPlace place(op.shape, exists ? row : 0);
  T* dx = place.in<T>(op.dx);
  const auto load = [&](int64_t tile) {
    Inputs<T, N> inputs{slice(tile).load(place.in<T>(op.dy)),
                        slice(tile).load(place.in<T>(op.x)),
                        slice(tile).load(static_cast<const T*>(op.weight)),
                        {}};
    if (op.accumulate_dx) inputs.old_dx = slice(tile).load(dx);
    return inputs;
  };

  const float rstd = exists ? op.rstd[row] : 0.0F;
  Inputs<T, N> held[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) held[tile] = load(tile);
  float dot = 0;
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) dot += held[tile].dot();
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) dot += load(tile).dot();
  const float projection = team_sum(dot, team) * rstd / static_cast<float>(op.shape.width);

#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) {
    slice(tile).store(dx, held[tile].dx(rstd, projection));
    weight_grad[tile] = held[tile].added_to_weight_grad(weight_grad[tile], rstd);
  }
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) {
    const Inputs<T, N> inputs = load(tile);
    slice(tile).store(dx, inputs.dx(rstd, projection));
    slice(tile).store(partial, inputs.added_to_weight_grad(slice(tile).load(partial), rstd));
  }
}

template <typename T, bool kWide>
__global__ void __launch_bounds__(kThreads)
    backpropagate_rows(RmsNormBackward op, int team_size, float* partials) {
  constexpr int N = kRowSlice<T, kWide>;
  constexpr int kHeld = kHeldTiles<T, kWide>;
  const Team team(team_size);
  const int64_t width = op.shape.width;
  float* partial = partials + blockIdx.x * width;
  for (int64_t tile = kHeld; tile * team.size * N < width; ++tile) {
    Slice<N, kWide>(team, tile, width).store(partial, Floats<N>{});
  }

  Floats<N> weight_grad[kHeld]{};
  const int64_t rows = op.shape.tokens * op.shape.heads;
  const int64_t teams = int64_t{gridDim.x} * team.per_block;
  // A team with no row left still joins the block's barriers.
  for (int64_t first = int64_t{blockIdx.x} * team.per_block; first < rows; first += teams) {
    backpropagate_row<T, kWide>(op, team, first + team.index, first + team.index < rows, weight_grad,
                                partial);
  }
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) {
    sum_over_teams<kThreads, kWide>(weight_grad[tile], team, tile, width,
                                    [&](int64_t column, float sum) { partial[column] = sum; });
  }
}

/// Returns the number of partial rows.
template <typename T, bool kWide>
int launch_rows(const RmsNormBackward& op, Launch where) {
  const int team_size =
      row_team_size(ceil_div(op.shape.width, kRowSlice<T, kWide>), kHeldTiles<T, kWide>, kThreads);
  const int64_t blocks = ceil_div(op.shape.tokens * op.shape.heads, kThreads / team_size);
  return launch("rms_norm_backward", backpropagate_rows<T, kWide>, std::min(blocks, kWeightGradPartials),
                kThreads, where, op, team_size, where.scratch);
}

}  // namespace

void rms_norm_backward(const RmsNormBackward& op, Launch where) {
  int partials = 0;
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    const bool wide = aligned_16(op.weight) && rows_aligned_16<T>(op.shape.width, op.dy, op.x, op.dx);
    partials = (wide ? launch_rows<T, true> : launch_rows<T, false>)(op, where);
  });
  with_storage(op.grad_dtype, [&](auto storage) {
    using Grad = decltype(storage);
    launch("rms_norm_backward", add_column_sums<Grad>, ceil_div(op.shape.width, kSumColumns), kSumThreads,
           where, where.scratch, partials, op.shape.width, static_cast<Grad*>(op.weight_grad));
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
