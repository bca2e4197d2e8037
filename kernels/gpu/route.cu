// A thread group holds a token's logits in registers, and takes the largest that is left top_k times. A
// pick's place among the token's is the number of lower experts taken, so nothing is sorted.
#include <cmath>

#include "kernels/gpu/token_groups.cuh"
#include "kernels/logit_order.hpp"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

/// A shuffle moves a float's bits as they are.
__device__ __forceinline__ int32_t group_max_of_integers(int32_t value, const ThreadGroup& group) {
  const auto larger = [](float a, float b) { return same_bits<int32_t>(a) > same_bits<int32_t>(b) ? a : b; };
  return same_bits<int32_t>(reduce_group(same_bits<float>(value), group, larger));
}

/// A thread's share of a token's experts.
template <int N>
struct Candidates {
  int32_t experts[N];
  int32_t keys[N];  ///< kNoKey once taken, and past the row's end
  int32_t places[N];

  __device__ __forceinline__ int32_t best_left(const ThreadGroup& group) const {
    int32_t key = keys[0];
    int32_t expert = experts[0];
#pragma unroll
    for (int i = 1; i < N; ++i) {
      expert = keys[i] > key ? experts[i] : expert;
      key = keys[i] > key ? keys[i] : key;
    }
    // Negated, so that the lowest index wins a tie.
    return -group_max_of_integers(key == group_max_of_integers(key, group) ? -expert : kNoKey, group);
  }

  __device__ __forceinline__ void take(int32_t expert) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      keys[i] = expert == experts[i] ? kNoKey : keys[i];
      places[i] += expert < experts[i] ? 1 : 0;
    }
  }
};

template <int N>
__device__ __forceinline__ Floats<N> softmax(Floats<N> values, const ThreadGroup& group) {
  float max = values[0];
  for (int i = 1; i < N; ++i) max = fmaxf(max, values[i]);
  max = group_max(max, group);
  float sum = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) sum += values[i] = expf(values[i] - max);
  const float scale = 1.0F / group_sum(sum, group);
  for (int i = 0; i < N; ++i) values[i] *= scale;
  return values;
}

template <typename T, bool kVectorised, int N = kHeldExperts<kVectorised>>
__global__ void __launch_bounds__(kExpertThreads) route_kernel(Route op, int group_size) {
  for_each_token(op.shape.tokens, group_size, [&](const ThreadGroup& group, int64_t token, bool exists) {
    const auto experts = static_cast<int32_t>(op.shape.experts);
    const int32_t width = exists ? experts : 0;
    const Slice<N, kVectorised> slice(group, 0, width);
    const auto loaded = slice.load(static_cast<const T*>(op.logits) + token * experts);
    Candidates<N> own{};
    Floats<N> logits;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      own.experts[i] = static_cast<int32_t>(slice.column(i));
      own.keys[i] = own.experts[i] < width ? key_of_logit(same_bits<int32_t>(loaded[i])) : kNoKey;
      logits[i] = own.experts[i] < width ? loaded[i] : -INFINITY;
    }
    Floats<N> weights = softmax(logits, group);
    slice.store(op.probabilities + token * experts, weights);

    const int64_t first_pick = token * op.shape.top_k;
    auto in_turn = static_cast<int32_t>(op.is_balanced ? divide(first_pick, experts).remainder : 0);
    for (int j = 0; j < op.shape.top_k; ++j) {
      own.take(op.is_balanced ? in_turn : own.best_left(group));
      in_turn = in_turn + 1 == experts ? 0 : in_turn + 1;
    }
    if (op.normalises) {
#pragma unroll
      for (int i = 0; i < N; ++i) logits[i] = own.keys[i] == kNoKey ? logits[i] : -INFINITY;
      weights = softmax(logits, group);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (own.keys[i] != kNoKey || own.experts[i] >= width) continue;
      op.picks[first_pick + own.places[i]] = own.experts[i];
      op.weights[first_pick + own.places[i]] = weights[i];
    }
  });
}

}  // namespace

void route(const Route& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    launch_over_tokens("route", route_kernel<T, true>, route_kernel<T, false>,
                       aligned_16(op.logits, op.probabilities), op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
