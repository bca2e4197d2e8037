// Reductions over a thread group, in a fixed order. Every thread of the block must call them, and every
// thread of a group gets the same bits.
#pragma once

#include <cmath>

#include "kernels/gpu/launch.cuh"
#include "kernels/gpu/slice.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

struct WaveResults {
  float of_wave[kMaxThreads / 32];
};

/// A butterfly over each aligned run of `lanes` lanes of a wave.
template <typename Combine>
__device__ __forceinline__ float reduce_lanes(float value, int lanes, Combine combine) {
  const int span = lanes < wave_width() ? lanes : wave_width();
  for (int distance = span / 2; distance > 0; distance /= 2)
    value = combine(value, shuffle_xor(value, distance));
  return value;
}

template <typename Combine>
__device__ __forceinline__ float reduce_group(float value, const ThreadGroup& group, Combine combine) {
  value = reduce_lanes(value, group.size, combine);
  if (group.size <= wave_width()) return value;

  auto& results = shared_memory<WaveResults>();
  if (threadIdx.x % wave_width() == 0) results.of_wave[threadIdx.x / wave_width()] = value;
  __syncthreads();
  const int waves = group.size / wave_width();
  value = results.of_wave[group.index * waves + (group.rank & (waves - 1))];
  __syncthreads();  // the next reduction overwrites the results
  return reduce_lanes(value, waves, combine);
}

__device__ __forceinline__ float group_sum(float value, const ThreadGroup& group) {
  return reduce_group(value, group, [](float a, float b) { return a + b; });
}

/// Ignores a NaN.
__device__ __forceinline__ float group_max(float value, const ThreadGroup& group) {
  return reduce_group(value, group, [](float a, float b) { return fmaxf(a, b); });
}

/// The columns in a slice of a row that a group holds. A scalar one has just one: the bounds checks of more
/// would not fit an AMD wave's scalar registers.
template <typename T, bool kVectorised>
inline constexpr int kRowSlice = kVectorised ? kPackSize<T> : 1;

/// The group that holds a row of `packs` in `held` packs a thread, if `most` threads can. Short rows still
/// get 8 threads, whose accesses fill a 128-byte line.
constexpr int row_group_size(int64_t packs, int held, int most) {
  return power_of_two_for(ceil_div(packs, held), power_of_two_for(packs, 1, 8), most);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
