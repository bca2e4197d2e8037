#include "kernels/gpu/fold.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

struct SumOfSquares {
  __device__ __forceinline__ static float term(float x) { return x * x; }
  __device__ __forceinline__ static float combine(float a, float b) { return a + b; }
  __device__ __forceinline__ static float finish(float total) { return total; }
};

}  // namespace

void sum_squares(const SumSquares& op, Launch where) {
  with_storage(op.dtype, [&](auto storage) {
    using T = decltype(storage);
    launch_fold("sum_squares", SumOfSquares{}, static_cast<const T*>(op.x), op.count, op.total, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
