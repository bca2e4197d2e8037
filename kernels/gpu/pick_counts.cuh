// Counts picks by expert without atomics. The tokens are cut into parts, and each part into runs. A block
// takes a part, and one thread walks each run, with counters of its own in shared memory.
#pragma once

#include <cstdint>

#include "kernels/gpu/launch.cuh"
#include "kernels/gpu/slice.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int kRunThreads = 128;
inline constexpr int64_t kMostParts = 64;

/// [runs of a part, experts]
struct RunCounters {
  static constexpr int kCount = 8192;

  int32_t values[kCount];
};

struct Runs {
  int experts;
  int per_part;
  int parts;
  int64_t tokens_each;

  explicit Runs(const RoutingShape& shape)
      : experts(static_cast<int>(shape.experts)),
        per_part(std::min(kRunThreads, RunCounters::kCount / experts)),
        parts(static_cast<int>(std::min(kMostParts, ceil_div(shape.tokens, per_part)))),
        tokens_each(parts == 0 ? 0 : ceil_div(shape.tokens, int64_t{parts} * per_part)) {}

  /// Calls visit(pick, its weight, its counter) in order on the picks of this thread's run, or on those of
  /// its real tokens.
  template <typename Visit>
  __device__ __forceinline__ void walk(const SortPicks& op, int part, bool real_only, Visit visit) const {
    constexpr int kInFlight = 8;
    const auto run = static_cast<int>(threadIdx.x);
    if (run >= per_part) return;
    int32_t* counters = shared_memory<RunCounters>().values + run * experts;
    const int64_t first_token = (int64_t{part} * per_part + run) * tokens_each;
    const int64_t end_token = first_token + tokens_each;
    const int64_t end = (end_token < op.shape.tokens ? end_token : op.shape.tokens) * op.shape.top_k;
    for (int64_t first = first_token * op.shape.top_k; first < end; first += kInFlight) {
      int32_t picks[kInFlight];
      float weights[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const auto pick = static_cast<uint32_t>(first + k < end ? first + k : first);
        picks[k] = op.picks[pick];
        weights[k] = op.weights[pick];
        if (real_only && op.is_real[pick / static_cast<uint32_t>(op.shape.top_k)] == 0) picks[k] = -1;
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k < end && picks[k] >= 0) visit(first + k, weights[k], counters[picks[k]]);
      }
    }
  }

  /// Fills the counters, and calls emit(expert, its counter in the first run) once for each expert. Every
  /// thread of the block must call it.
  template <typename Emit>
  __device__ __forceinline__ void count(const SortPicks& op, int part, bool real_only, Emit emit) const {
    int32_t* counters = shared_memory<RunCounters>().values;
    const auto thread = static_cast<int>(threadIdx.x);
    __syncthreads();  // the last part may still be in use
    for (int i = thread; i < per_part * experts; i += kRunThreads) counters[i] = 0;
    __syncthreads();
    walk(op, part, real_only, [](int64_t, float, int32_t& counter) { ++counter; });
    __syncthreads();
    for (int expert = thread; expert < experts; expert += kRunThreads) emit(expert, counters + expert);
  }
};

/// Replaces each of `count` values, `stride` apart, by `total` plus those before it. Returns the new total.
__device__ __forceinline__ int32_t replace_by_starts(int32_t* values, int count, int stride, int32_t total) {
  constexpr int kInFlight = 8;
  for (int first = 0; first < count; first += kInFlight) {
    int32_t held[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) held[k] = first + k < count ? values[(first + k) * stride] : 0;
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k < count) values[(first + k) * stride] = total;
      total += held[k];
    }
  }
  return total;
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
