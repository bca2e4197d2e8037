// A thread takes a slice of the gate and the same slice of up.
#include <cmath>

#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

__device__ __forceinline__ float sigmoid(float x) { return 1.0F / (1.0F + expf(-x)); }

template <typename T, bool kWide, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) apply_gate(SwigluForward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kWide>([&](int64_t token, const Slice<N, kWide>& slice) {
    const T* row = static_cast<const T*>(op.gate_up) + token * 2 * op.width;
    const auto gate = slice.load(row);
    const auto up = slice.load(row + op.width);
    Floats<N> y;
#pragma unroll
    for (int i = 0; i < N; ++i) y[i] = gate[i] * sigmoid(gate[i]) * up[i];
    slice.store(static_cast<T*>(op.y) + token * op.width, y);
  });
}

template <typename T, bool kWide, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) backpropagate_gate(SwigluBackward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kWide>([&](int64_t token, const Slice<N, kWide>& slice) {
    T* row = static_cast<T*>(op.gate_up) + token * 2 * op.width;
    const auto gate = slice.load(row);
    const auto up = slice.load(row + op.width);
    const auto dy = slice.load(static_cast<const T*>(op.dy) + token * op.width);
    Floats<N> d_gate;
    Floats<N> d_up;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float open = sigmoid(gate[i]);
      d_gate[i] = dy[i] * up[i] * open * (1.0F + gate[i] * (1.0F - open));
      d_up[i] = dy[i] * gate[i] * open;
    }
    slice.store(row, d_gate);
    slice.store(row + op.width, d_up);
  });
}

}  // namespace

void swiglu_forward(const SwigluForward& op, Launch where) {
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    const Tiling<kPackSize<T>> tiling(op.tokens, op.width);
    const bool wide = aligned_16(op.gate_up, op.y) && op.width % kPackSize<T> == 0;
    launch("swiglu_forward", wide ? apply_gate<T, true> : apply_gate<T, false>, tiling.blocks(), kTileThreads,
           where, op, tiling);
  });
}

void swiglu_backward(const SwigluBackward& op, Launch where) {
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    const Tiling<kPackSize<T>> tiling(op.tokens, op.width);
    const bool wide = aligned_16(op.gate_up, op.dy) && op.width % kPackSize<T> == 0;
    launch("swiglu_backward", wide ? backpropagate_gate<T, true> : backpropagate_gate<T, false>,
           tiling.blocks(), kTileThreads, where, op, tiling);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
