// One pass: a thread loads a slice of all four arrays, then stores the three that change and the copy.
#include <cmath>

#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads) adamw_kernel(AdamW op, int64_t start, Tiling<N> tiling) {
  const AdamFactors factors = *op.factors;
  const float clip = *op.clip;
  T* weights = static_cast<T*>(op.weight) + start;
  T* first_moments = static_cast<T*>(op.first_moment) + start;
  T* second_moments = static_cast<T*>(op.second_moment) + start;
  tiling.template for_each_slice<kVectorised>([&](int64_t, const Slice<N, kVectorised>& slice) {
    const auto grad = slice.load(static_cast<const T*>(op.grad) + start);
    const auto old_w = slice.load(weights);
    const auto old_m = slice.load(first_moments);
    const auto old_v = slice.load(second_moments);
    Floats<N> w;
    Floats<N> m;
    Floats<N> v;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float g = grad[i] * clip;
      m[i] = old_m[i] + (g - old_m[i]) * op.one_minus_beta1;
      v[i] = old_v[i] + (g * g - old_v[i]) * op.one_minus_beta2;
      w[i] = old_w[i] * factors.decay -
             factors.step_size * m[i] / (sqrtf(v[i]) * factors.inv_sqrt_debias + op.epsilon);
    }
    slice.store(weights, w);
    slice.store(first_moments, m);
    slice.store(second_moments, v);
    if (op.bf16_copy != nullptr) slice.store(static_cast<Bf16*>(op.bf16_copy) + start, w);
  });
}

}  // namespace

void adamw(const AdamW& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const bool aligned = aligned_16(op.weight, op.grad, op.first_moment, op.second_moment, op.bf16_copy);
    launch_flat<AdamW, kPackSize<T>>("adamw", adamw_kernel<T, true>, adamw_kernel<T, false>, aligned, op,
                                     where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
