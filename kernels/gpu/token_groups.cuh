// The grid of a kernel that gives each token to a thread group. The group holds a row of a [tokens, experts]
// matrix in one slice for each thread.
#pragma once

#include <cstdint>

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

inline constexpr int kExpertThreads = 256;

template <bool kVectorised>
inline constexpr int kHeldExperts = kVectorised ? 8 : 4;
static_assert(kExpertThreads * kHeldExperts<false> >= kMostExperts);

/// Calls body(group, token, exists) for each of this group's tokens. A group with none left still joins the
/// block's barriers, as token 0.
template <typename Body>
__device__ __forceinline__ void for_each_token(int64_t tokens, int group_size, Body body) {
  const ThreadGroup group(group_size);
  const int64_t groups = int64_t{gridDim.x} * group.per_block;
  for (int64_t first = int64_t{blockIdx.x} * group.per_block; first < tokens; first += groups) {
    const bool exists = first + group.index < tokens;
    body(group, exists ? first + group.index : 0, exists);
  }
}

/// Launches one of a kernel's two instances, which get the group's size.
template <typename Op>
void launch_over_tokens(const char* name, void (*vectorised)(Op, int), void (*scalar)(Op, int), bool aligned,
                        const Op& op, Launch where) {
  const bool is_vectorised = aligned && op.shape.experts % kHeldExperts<true> == 0;
  const int held = is_vectorised ? kHeldExperts<true> : kHeldExperts<false>;
  const int group_size = power_of_two_for(ceil_div(op.shape.experts, held), 1, kExpertThreads);
  launch(name, is_vectorised ? vectorised : scalar, ceil_div(op.shape.tokens, kExpertThreads / group_size),
         kExpertThreads, where, op, group_size);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
