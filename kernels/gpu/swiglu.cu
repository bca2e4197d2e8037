// A thread takes a slice of the gate and the same slice of up.
#include <cmath>

#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

__device__ __forceinline__ float sigmoid(float x) { return 1.0F / (1.0F + expf(-x)); }

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) swiglu_forward_kernel(SwigluForward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    const T* row = static_cast<const T*>(op.gate_up) + token * 2 * op.intermediate_size;
    const auto gate = slice.load(row);
    const auto up = slice.load(row + op.intermediate_size);
    Floats<N> y;
#pragma unroll
    for (int i = 0; i < N; ++i) y[i] = gate[i] * sigmoid(gate[i]) * up[i];
    slice.store(static_cast<T*>(op.y) + token * op.intermediate_size, y);
  });
}

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) swiglu_backward_kernel(SwigluBackward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    T* row = static_cast<T*>(op.gate_up) + token * 2 * op.intermediate_size;
    const auto gate = slice.load(row);
    const auto up = slice.load(row + op.intermediate_size);
    const auto dy = slice.load(static_cast<const T*>(op.dy) + token * op.intermediate_size);
    Floats<N> d_gate;
    Floats<N> d_up;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float open = sigmoid(gate[i]);
      d_gate[i] = dy[i] * up[i] * open * (1.0F + gate[i] * (1.0F - open));
      d_up[i] = dy[i] * gate[i] * open;
    }
    slice.store(row, d_gate);
    slice.store(row + op.intermediate_size, d_up);
  });
}

}  // namespace

void swiglu_forward(const SwigluForward& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.intermediate_size);
    const bool vectorised = aligned_16(op.gate_up, op.y) && op.intermediate_size % kPackSize<T> == 0;
    launch("swiglu_forward", vectorised ? swiglu_forward_kernel<T, true> : swiglu_forward_kernel<T, false>,
           tiling.blocks(), kTileThreads, where, op, tiling);
  });
}

void swiglu_backward(const SwigluBackward& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.intermediate_size);
    const bool vectorised = aligned_16(op.gate_up, op.dy) && op.intermediate_size % kPackSize<T> == 0;
    launch("swiglu_backward", vectorised ? swiglu_backward_kernel<T, true> : swiglu_backward_kernel<T, false>,
           tiling.blocks(), kTileThreads, where, op, tiling);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
