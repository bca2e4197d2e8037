#include "kernels/gpu/grid_reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

struct SumOfSquares {
  __device__ __forceinline__ static float term(float x) { return x * x; }
  __device__ __forceinline__ static float combine(float a, float b) { return a + b; }
};

__global__ void __launch_bounds__(kReduceThreads)
    sum_partials_kernel(const float* partials, int count, float* total) {
  const float sum = reduce_partials<SumOfSquares>(partials, count);
  if (threadIdx.x == 0) *total = sum;
}

}  // namespace

void sum_squares(const SumSquares& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    const int partials = launch_reduce<SumOfSquares>("sum_squares", static_cast<const T*>(op.x), op.count,
                                                     kReducePartials, where);
    launch("sum_squares", sum_partials_kernel, 1, kReduceThreads, where, where.scratch, partials, op.total);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
