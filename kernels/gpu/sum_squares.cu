#include "kernels/gpu/fold.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

struct SumOfSquares {
  __device__ __forceinline__ static float term(float x) { return x * x; }
  __device__ __forceinline__ static float combine(float a, float b) { return a + b; }
};

__global__ void __launch_bounds__(kFoldThreads) add_partials(const float* partials, int count, float* total) {
  const float sum = fold_partials<SumOfSquares>(partials, count);
  if (threadIdx.x == 0) *total = sum;
}

}  // namespace

void sum_squares(const SumSquares& op, Launch where) {
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    const int partials =
        launch_fold<SumOfSquares>("sum_squares", static_cast<const T*>(op.x), op.count, kFoldPartials, where);
    launch("sum_squares", add_partials, 1, kFoldThreads, where, where.scratch, partials, op.total);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
