// A thread group takes a row and keeps it in registers between the sum of squares and the scaling. Only
// columns beyond the largest group's reach are read twice.
#include <cmath>

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kUsualThreads = 256;
constexpr int kMostThreads = 512;

template <bool kVectorised>
constexpr int kHeldTiles = kVectorised ? 4 : 2;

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

template <bool kHasOffset, typename T, int N>
__device__ __forceinline__ Floats<N> scaled(const Pack<T, N>& s, float rstd, const Pack<T, N>& weight,
                                            float offset) {
  Floats<N> y;
  for (int i = 0; i < N; ++i) y[i] = s[i] * rstd * (kHasOffset ? weight[i] + offset : weight[i]);
  return y;
}

template <typename T, bool kHasOffset, bool kVectorised>
__device__ __forceinline__ void forward_row(const RmsNormForward& op, const ThreadGroup& group, int64_t row,
                                            bool exists) {
  constexpr int N = kRowSlice<T, kVectorised>;
  constexpr int kHeld = kHeldTiles<kVectorised>;
  const int64_t width = exists ? op.shape.dim : 0;
  const auto slice = [&](int64_t tile) { return Slice<N, kVectorised>(group, tile, width); };
  const bool adds_residual = op.sublayer_output.data != nullptr;
  const RowPlace place(op.shape, exists ? row : 0);
  const T* x = place.in<T>(op.x);
  const T* sublayer_output = adds_residual ? place.in<T>(op.sublayer_output) : nullptr;
  T* sum = adds_residual ? place.in<T>(op.sum) : nullptr;

  // All loads come before the first store, which the compiler would not let them pass.
  Pack<T, N> held[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) held[tile] = slice(tile).load(x);
  if (adds_residual) {
    Pack<T, N> addends[kHeld];
#pragma unroll
    for (int tile = 0; tile < kHeld; ++tile) addends[tile] = slice(tile).load(sublayer_output);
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
    if (adds_residual) {
      s = add(s, slice(tile).load(sublayer_output));
      slice(tile).store(sum, s);
    }
    squares += sum_of_squares(s);
  }

  const float rstd = 1.0F / sqrtf(group_sum(squares, group) / static_cast<float>(op.shape.dim) + op.epsilon);
  if (exists && group.rank == 0) op.rstd[row] = rstd;

  const auto* weight = static_cast<const T*>(op.weight);
  T* y = place.in<T>(op.y);
  Pack<T, N> weights[kHeld];
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile) weights[tile] = slice(tile).load(weight);
#pragma unroll
  for (int tile = 0; tile < kHeld; ++tile)
    slice(tile).store(y, scaled<kHasOffset>(held[tile], rstd, weights[tile], op.weight_offset));
  for (int64_t tile = kHeld; !slice(tile).empty(); ++tile) {
    slice(tile).store(y, scaled<kHasOffset>(slice(tile).load(adds_residual ? sum : x), rstd,
                                            slice(tile).load(weight), op.weight_offset));
  }
}

template <typename T, bool kHasOffset, bool kVectorised>
__global__ void __launch_bounds__(kMostThreads) rms_norm_forward_kernel(RmsNormForward op, int group_size) {
  const ThreadGroup group(group_size);
  const int64_t rows = op.shape.tokens * op.shape.heads;
  const int64_t groups = int64_t{gridDim.x} * group.per_block;
  // A group with no row left still joins the block's barriers.
  for (int64_t first = int64_t{blockIdx.x} * group.per_block; first < rows; first += groups) {
    forward_row<T, kHasOffset, kVectorised>(op, group, first + group.index, first + group.index < rows);
  }
}

template <typename T, bool kHasOffset, bool kVectorised>
void launch_rows(const RmsNormForward& op, Launch where) {
  const int group_size = row_group_size(ceil_div(op.shape.dim, kRowSlice<T, kVectorised>),
                                        kHeldTiles<kVectorised>, kMostThreads);
  const int threads = std::max(group_size, kUsualThreads);
  const int64_t blocks = ceil_div(op.shape.tokens * op.shape.heads, threads / group_size);
  launch("rms_norm_forward", rms_norm_forward_kernel<T, kHasOffset, kVectorised>, blocks, threads, where, op,
         group_size);
}

}  // namespace

void rms_norm_forward(const RmsNormForward& op, Launch where) {
  with_type_and_flag(op.dtype, op.weight_offset != 0, [&]<typename T, bool kHasOffset>() {
    const bool vectorised =
        aligned_16(op.weight) && rows_aligned_16<T>(op.shape.dim, op.x, op.y) &&
        (op.sublayer_output.data == nullptr || rows_aligned_16<T>(op.shape.dim, op.sublayer_output, op.sum));
    (vectorised ? launch_rows<T, kHasOffset, true> : launch_rows<T, kHasOffset, false>)(op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
