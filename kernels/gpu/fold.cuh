// Folds a flat array into one number: each block leaves a partial result in scratch memory, and a later
// kernel folds those. A Fold has term(element), and combine(a, b) with 0 as its identity.
#pragma once

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int kFoldThreads = 256;
inline constexpr int kFoldPacksInFlight = 4;
inline constexpr int kFoldPacksPerRound = kFoldThreads * kFoldPacksInFlight;

template <typename Fold>
__device__ __forceinline__ float fold_over_block(float value) {
  return reduce_team(value, Team(kFoldThreads), [](float a, float b) { return Fold::combine(a, b); });
}

template <typename Fold, typename T>
__global__ void __launch_bounds__(kFoldThreads) fold_elements(const T* x, int64_t count, float* partials) {
  const AlignedSplit<T> split(x, count);
  float total = 0;
  if (blockIdx.x == 0 && threadIdx.x < split.loose)
    total = Fold::term(to_float(x[split.loose_index(threadIdx.x)]));
  const int64_t stride = int64_t{gridDim.x} * kFoldPacksPerRound;
  for (int64_t first = int64_t{blockIdx.x} * kFoldPacksPerRound + threadIdx.x; first < split.packs;
       first += stride) {
    Pack<T> packs[kFoldPacksInFlight]{};
#pragma unroll
    for (int k = 0; k < kFoldPacksInFlight; ++k) {
      const int64_t pack = first + k * kFoldThreads;
      if (pack < split.packs) packs[k] = vector_at<const Pack<T>>(x + split.pack_start(pack));
    }
    float of_round = 0;  // kept apart, so that fewer small terms meet a large total
#pragma unroll
    for (int k = 0; k < kFoldPacksInFlight; ++k) {
      for (int i = 0; i < kPackSize<T>; ++i) of_round = Fold::combine(of_round, Fold::term(packs[k][i]));
    }
    total = Fold::combine(total, of_round);
  }
  total = fold_over_block<Fold>(total);
  if (threadIdx.x == 0) partials[blockIdx.x] = total;
}

/// Every thread of a block of kFoldThreads must call it, and gets the result.
template <typename Fold>
__device__ __forceinline__ float fold_partials(const float* partials, int count) {
  float total = 0;
  for (int i = static_cast<int>(threadIdx.x); i < count; i += kFoldThreads)
    total = Fold::combine(total, partials[i]);
  return fold_over_block<Fold>(total);
}

/// Returns how many partial results it leaves: at most `most`, which is at most kFoldPartials.
template <typename Fold, typename T>
int launch_fold(const char* name, const T* x, int64_t count, int64_t most, Launch where) {
  const int64_t blocks = std::min(ceil_div(count, kFoldPacksPerRound * kPackSize<T>), most);
  return launch(name, fold_elements<Fold, T>, blocks, kFoldThreads, where, x, count, where.scratch);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
