// Reduces a flat array to one number: each block leaves a partial result in scratch memory, and a later
// kernel reduces those. A Reduction has term(element), and combine(a, b) with 0 as its identity.
#pragma once

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int kReduceThreads = 256;
inline constexpr int kReducePacksInFlight = 4;
inline constexpr int kReducePacksPerRound = kReduceThreads * kReducePacksInFlight;

template <typename Reduction>
__device__ __forceinline__ float reduce_block(float value) {
  return reduce_group(value, ThreadGroup(kReduceThreads),
                      [](float a, float b) { return Reduction::combine(a, b); });
}

template <typename Reduction, typename T>
__global__ void __launch_bounds__(kReduceThreads) reduce_kernel(const T* x, int64_t count, float* partials) {
  const AlignedSplit<T> split(x, count);
  float total = 0;
  if (blockIdx.x == 0 && threadIdx.x < split.loose)
    total = Reduction::term(to_float(x[split.loose_index(threadIdx.x)]));
  const int64_t stride = int64_t{gridDim.x} * kReducePacksPerRound;
  for (int64_t first = int64_t{blockIdx.x} * kReducePacksPerRound + threadIdx.x; first < split.packs;
       first += stride) {
    Pack<T> packs[kReducePacksInFlight]{};
#pragma unroll
    for (int k = 0; k < kReducePacksInFlight; ++k) {
      const int64_t pack = first + k * kReduceThreads;
      if (pack < split.packs) packs[k] = vector_at<const Pack<T>>(x + split.pack_start(pack));
    }
    float of_round = 0;  // kept apart, so that fewer small terms meet a large total
#pragma unroll
    for (int k = 0; k < kReducePacksInFlight; ++k) {
      for (int i = 0; i < kPackSize<T>; ++i)
        of_round = Reduction::combine(of_round, Reduction::term(packs[k][i]));
    }
    total = Reduction::combine(total, of_round);
  }
  total = reduce_block<Reduction>(total);
  if (threadIdx.x == 0) partials[blockIdx.x] = total;
}

/// Every thread of a block of kReduceThreads must call it, and gets the result.
template <typename Reduction>
__device__ __forceinline__ float reduce_partials(const float* partials, int count) {
  float total = 0;
  for (int i = static_cast<int>(threadIdx.x); i < count; i += kReduceThreads)
    total = Reduction::combine(total, partials[i]);
  return reduce_block<Reduction>(total);
}

/// Returns how many partial results it leaves: at most `most`, which is at most kReducePartials.
template <typename Reduction, typename T>
int launch_reduce(const char* name, const T* x, int64_t count, int64_t most, Launch where) {
  const int64_t blocks = std::min(ceil_div(count, kReducePacksPerRound * kPackSize<T>), most);
  return launch(name, reduce_kernel<Reduction, T>, blocks, kReduceThreads, where, x, count, where.scratch);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
