// A fixed number of blocks walk the rows, a thread group to a row. Each thread keeps its columns' share of
// the weight gradient in registers, and each block leaves one partial row of it in scratch memory.
#include "kernels/gpu/column_sums.cuh"
#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kThreads = 512;

template <typename T, bool kVectorised>
constexpr int kHeldTiles = kVectorised ? 16 / kPackSize<T> : 2;

template <typename T, bool kHasOffset, int N>
struct Inputs {
  Pack<T, N> dy;
  Pack<T, N> x;
  Pack<T, N> weight;
  Pack<T, N> old_dx;

  __device__ __forceinline__ float scale(int i, float offset) const {
    return kHasOffset ? weight[i] + offset : weight[i];
  }

  __device__ __forceinline__ float dot(float offset) const {
    float sum = 0;
    for (int i = 0; i < N; ++i) sum += dy[i] * scale(i, offset) * x[i];
    return sum;
  }

  /// `projection` is the row's mean of dy * weight * x * rstd.
  __device__ __forceinline__ Floats<N> dx(float rstd, float projection, float offset) const {
    Floats<N> result;
    for (int i = 0; i < N; ++i)
      result[i] = old_dx[i] + rstd * (dy[i] * scale(i, offset) - x[i] * rstd * projection);
    return result;
  }

  template <typename Total>
  __device__ __forceinline__ Floats<N> added_to_weight_grad(const Total& total, float rstd) const {
    Floats<N> result;
    for (int i = 0; i < N; ++i) result[i] = total[i] + dy[i] * (x[i] * rstd);
    return result;
  }
};

/// Columns beyond the held tiles add straight to `partial`: a group that has any is alone in its block.
template <typename T, bool kHasOffset, bool kVectorised, int N, int kHeld>
__device__ __forceinline__ void backward_row(const RmsNormBackward& op, const ThreadGroup& group, int64_t row,
                                             bool exists, Floats<N> (&weight_grad)[kHeld], float* partial) {
  const int64_t width = exists ? op.shape.dim : 0;
  const auto slice = [&](int64_t tile) { return Slice<N, kVectorised>(group, tile, width); };
  const RowPlace place(op.shape, exists ? row : 0);
  T* dx = place.in<T>(op.dx);
  const auto load = [&](int64_t tile) {
    Inputs<T, kHasOffset, N> inputs{slice(tile).load(place.in<T>(op.dy)),
                                    slice(tile).load(place.in<T>(op.x)),
                                    slice(tile).load(static_cast<const T*>(op.weight)),
                                    {}};
    if (op.accumulate_dx) inputs.old_dx = slice(tile).load(dx);
    return inputs;
  };

  const float rstd = exists ? op.rstd[row] : 0.0F;
  Inputs<T, kHasOffset, N> held[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) held[tile] = load(tile);
  float dot = 0;
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) dot += held[tile].dot(op.weight_offset);
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) dot += load(tile).dot(op.weight_offset);
  const float projection = group_sum(dot, group) * rstd / static_cast<float>(op.shape.dim);

#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) {
    slice(tile).store(dx, held[tile].dx(rstd, projection, op.weight_offset));
    weight_grad[tile] = held[tile].added_to_weight_grad(weight_grad[tile], rstd);
  }
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) {
    const Inputs<T, kHasOffset, N> inputs = load(tile);
    slice(tile).store(dx, inputs.dx(rstd, projection, op.weight_offset));
    slice(tile).store(partial, inputs.added_to_weight_grad(slice(tile).load(partial), rstd));
  }
}

template <typename T, bool kHasOffset, bool kVectorised>
__global__ void __launch_bounds__(kThreads)
    rms_norm_backward_kernel(RmsNormBackward op, int group_size, float* partials) {
  constexpr int N = kRowSlice<T, kVectorised>;
  constexpr int kHeld = kHeldTiles<T, kVectorised>;
  const ThreadGroup group(group_size);
  const int64_t width = op.shape.dim;
  float* partial = partials + blockIdx.x * width;
  for (int64_t tile = kHeld; tile * group.size * N < width; ++tile) {
    Slice<N, kVectorised>(group, tile, width).store(partial, Floats<N>{});
  }

  Floats<N> weight_grad[kHeld]{};
  const int64_t rows = op.shape.tokens * op.shape.heads;
  const int64_t groups = int64_t{gridDim.x} * group.per_block;
  // A group with no row left still joins the block's barriers.
  for (int64_t first = int64_t{blockIdx.x} * group.per_block; first < rows; first += groups) {
    backward_row<T, kHasOffset, kVectorised>(op, group, first + group.index, first + group.index < rows,
                                             weight_grad, partial);
  }
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) {
    sum_over_groups<kThreads, kVectorised>(weight_grad[tile], group, tile, width,
                                           [&](int64_t column, float sum) { partial[column] = sum; });
  }
}

/// Returns the number of partial rows.
template <typename T, bool kHasOffset, bool kVectorised>
int launch_rows(const RmsNormBackward& op, Launch where) {
  const int group_size =
      row_group_size(ceil_div(op.shape.dim, kRowSlice<T, kVectorised>), kHeldTiles<T, kVectorised>, kThreads);
  const int64_t blocks = ceil_div(op.shape.tokens * op.shape.heads, kThreads / group_size);
  return launch("rms_norm_backward", rms_norm_backward_kernel<T, kHasOffset, kVectorised>,
                std::min(blocks, kWeightGradPartials), kThreads, where, op, group_size, where.scratch);
}

}  // namespace

void rms_norm_backward(const RmsNormBackward& op, Launch where) {
  int partials = 0;
  with_type_and_flag(op.dtype, op.weight_offset != 0, [&]<typename T, bool kHasOffset>() {
    const bool vectorised = aligned_16(op.weight) && rows_aligned_16<T>(op.shape.dim, op.dy, op.x, op.dx);
    partials = (vectorised ? launch_rows<T, kHasOffset, true> : launch_rows<T, kHasOffset, false>)(op, where);
  });
  with_type(op.grad_dtype, [&]<typename Grad>() {
    launch("rms_norm_backward", column_sums_kernel<Grad>, ceil_div(op.shape.dim, kSumColumns), kSumThreads,
           where, where.scratch, partials, op.shape.dim, static_cast<Grad*>(op.weight_grad));
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
