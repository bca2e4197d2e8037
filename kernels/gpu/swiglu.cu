// A thread takes a slice of the gate and the same slice of up. The gradient of a row's weight is a sum over
// the row, so there one thread group walks the whole row.
#include <cmath>

#include "kernels/activation.hpp"
#include "kernels/gpu/tiling.cuh"
#include "kernels/gpu/token_groups.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

__device__ __forceinline__ float sigmoid(float x) { return 1.0F / (1.0F + expf(-x)); }

template <typename T, Activation kActivation, bool kWeighted, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) swiglu_forward_kernel(SwigluForward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    const T* row = static_cast<const T*>(op.gate_up) + token * 2 * op.intermediate_size;
    const auto gate = slice.load(row);
    const auto up = slice.load(row + op.intermediate_size);
    const float weight = kWeighted ? op.row_weights[token] : 1.0F;
    Floats<N> y;
#pragma unroll
    for (int i = 0; i < N; ++i)
      y[i] = gate[i] * sigmoid(sigmoid_argument<kActivation>(gate[i])) * up[i] * weight;
    slice.store(static_cast<T*>(op.y) + token * op.intermediate_size, y);
  });
}

/// Returns the slice's share of the gradient of the row's weight.
template <typename T, Activation kActivation, int N, bool kVectorised>
__device__ __forceinline__ float replace_by_gradient(const SwigluBackward& op, int64_t token,
                                                     const Slice<N, kVectorised>& slice, float weight) {
  T* row = static_cast<T*>(op.gate_up) + token * 2 * op.intermediate_size;
  const auto gate = slice.load(row);
  const auto up = slice.load(row + op.intermediate_size);
  const auto dy = slice.load(static_cast<const T*>(op.dy) + token * op.intermediate_size);
  Floats<N> d_gate;
  Floats<N> d_up;
  float d_weight = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float open = sigmoid(sigmoid_argument<kActivation>(gate[i]));
    // A huge negative gate meets its zero before dy can make it overflow. SiLU's order fixes its bits.
    const float passed = kActivation == Activation::silu ? dy[i] * gate[i] * open : dy[i] * (gate[i] * open);
    d_gate[i] =
        dy[i] * up[i] * open * (1.0F + argument_growth<kActivation>(gate[i]) * (1.0F - open)) * weight;
    d_up[i] = passed * weight;
    d_weight += passed * up[i];
  }
  slice.store(row, d_gate);
  slice.store(row + op.intermediate_size, d_up);
  return d_weight;
}

template <typename T, Activation kActivation, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) swiglu_backward_kernel(SwigluBackward op, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t token, const Slice<N, kVectorised>& slice) {
    replace_by_gradient<T, kActivation>(op, token, slice, 1.0F);
  });
}

template <typename T, Activation kActivation, bool kVectorised, int N = kRowSlice<T, kVectorised>>
__global__ void __launch_bounds__(kTileThreads)
    weighted_swiglu_backward_kernel(SwigluBackward op, int group_size) {
  for_each_token(op.tokens, group_size, [&](const ThreadGroup& group, int64_t token, bool exists) {
    const int64_t width = exists ? op.intermediate_size : 0;
    const auto slice = [&](int64_t tile) { return Slice<N, kVectorised>(group, tile, width); };
    const float weight = op.row_weights[token];
    float d_weight = 0;
    for (int64_t tile = 0; !slice(tile).empty(); ++tile)
      d_weight += replace_by_gradient<T, kActivation>(op, token, slice(tile), weight);
    d_weight = group_sum(d_weight, group);
    if (exists && group.rank == 0) op.row_weight_grads[token] = d_weight;
  });
}

template <typename T, Activation kActivation, bool kWeighted, bool kVectorised>
void launch_backward(const SwigluBackward& op, Launch where) {
  if constexpr (kWeighted) {
    const int group_size =
        row_group_size(ceil_div(op.intermediate_size, kRowSlice<T, kVectorised>), 2, kTileThreads);
    launch("swiglu_backward", weighted_swiglu_backward_kernel<T, kActivation, kVectorised>,
           ceil_div(op.tokens, kTileThreads / group_size), kTileThreads, where, op, group_size);
  } else {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.intermediate_size);
    launch("swiglu_backward", swiglu_backward_kernel<T, kActivation, kVectorised>, tiling.blocks(),
           kTileThreads, where, op, tiling);
  }
}

}  // namespace

void swiglu_forward(const SwigluForward& op, Launch where) {
  with_swiglu_variant(op, [&]<typename T, Activation kActivation, bool kWeighted>() {
    const Tiling<kPackSize<T>> tiling(op.tokens, op.intermediate_size);
    const bool vectorised = aligned_16(op.gate_up, op.y) && op.intermediate_size % kPackSize<T> == 0;
    launch("swiglu_forward",
           vectorised ? swiglu_forward_kernel<T, kActivation, kWeighted, true>
                      : swiglu_forward_kernel<T, kActivation, kWeighted, false>,
           tiling.blocks(), kTileThreads, where, op, tiling);
  });
}

void swiglu_backward(const SwigluBackward& op, Launch where) {
  with_swiglu_variant(op, [&]<typename T, Activation kActivation, bool kWeighted>() {
    const bool vectorised = aligned_16(op.gate_up, op.dy) && op.intermediate_size % kPackSize<T> == 0;
    (vectorised ? launch_backward<T, kActivation, kWeighted, true>
                : launch_backward<T, kActivation, kWeighted, false>)(op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
