// Each element comes from its own index, so the layout of the grid cannot change a bit.
#include "kernels/gpu/tiling.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

template <typename T, bool kVectorised, int N = kPackSize<T>>
__global__ void __launch_bounds__(kTileThreads)
    fill_weights_kernel(FillWeights op, int64_t start, Tiling<N> tiling) {
  tiling.template for_each_slice<kVectorised>([&](int64_t, const Slice<N, kVectorised>& slice) {
    Floats<N> weights;
#pragma unroll
    for (int i = 0; i < N; ++i)
      weights[i] = seeded_weight(op.key, op.first_index + start + slice.column(i), op.stddev);
    slice.store(static_cast<T*>(op.out) + start, weights);
  });
}

}  // namespace

void fill_weights(const FillWeights& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    launch_flat<FillWeights, kPackSize<T>>("fill_weights", fill_weights_kernel<T, true>,
                                           fill_weights_kernel<T, false>, aligned_16(op.out), op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
