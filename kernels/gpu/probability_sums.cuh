// The sums of the real tokens' probabilities. Each block leaves one partial row of them.
#pragma once

#include <cstdint>

#include "kernels/gpu/column_sums.cuh"
#include "kernels/gpu/token_groups.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int64_t kProbabilityPartials = 128;
inline constexpr int kProbabilitySlice = kHeldExperts<false>;

template <bool kVectorised>
inline constexpr int kTokensInFlight = kVectorised ? 8 : 2;

template <bool kVectorised, int N = kProbabilitySlice, int kInFlight = kTokensInFlight<kVectorised>>
__global__ void __launch_bounds__(kExpertThreads)
    probability_sums_kernel(SortPicks op, int group_size, float* partials) {
  const ThreadGroup group(group_size);
  const Slice<N, kVectorised> slice(group, 0, op.shape.experts);
  const int64_t groups = int64_t{gridDim.x} * group.per_block;
  Floats<N> sums{};
  Floats<N> excess{};  // Kahan's: the roundings of like terms would all go one way
  for (int64_t first = int64_t{blockIdx.x} * group.per_block + group.index; first < op.shape.tokens;
       first += kInFlight * groups) {
    Pack<float, N> rows[kInFlight]{};
    int64_t is_real[kInFlight]{};
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int64_t token = first + k * groups;
      if (token >= op.shape.tokens) continue;
      rows[k] = slice.load(op.probabilities + token * op.shape.experts);
      is_real[k] = op.is_real[token];
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      float term = -excess[i];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) term += is_real[k] != 0 ? rows[k][i] : 0.0F;
      const float sum = sums[i] + term;
      excess[i] = (sum - sums[i]) - term;
      sums[i] = sum;
    }
  }
  float* partial = partials + blockIdx.x * op.shape.experts;
  sum_over_groups<kExpertThreads, kVectorised>(sums, group, 0, op.shape.experts,
                                               [&](int64_t expert, float sum) { partial[expert] = sum; });
}

/// Returns the number of partial rows.
inline int launch_probability_sums(const SortPicks& op, float* partials, Launch where) {
  constexpr int kLeastGroupSize = 4;  // which keeps the sum over a block's groups short
  const int group_size =
      power_of_two_for(ceil_div(op.shape.experts, kProbabilitySlice), kLeastGroupSize, kExpertThreads);
  const int64_t blocks = ceil_div(op.shape.tokens, kExpertThreads / group_size * kTokensInFlight<true>);
  const bool vectorised = aligned_16(op.probabilities) && op.shape.experts % kProbabilitySlice == 0;
  return launch("sort_picks", vectorised ? probability_sums_kernel<true> : probability_sums_kernel<false>,
                std::min(blocks, kProbabilityPartials), kExpertThreads, where, op, group_size, partials);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
