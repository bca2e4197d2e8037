// A block takes a row: one pass for the running maximum and sum, and a second for the gradient. Each row
// is cut at its own 16-byte boundaries, so an odd vocabulary costs nothing.
#include <cfloat>
#include <cmath>

#include "kernels/gpu/reduce.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

constexpr int kPacksInFlight = 4;

// Half the instructions of expf, which would bound this kernel. The product adds one rounding to an
// argument that a subtraction has rounded already.
__device__ __forceinline__ float exp_of_difference(float value, float max) {
  return exp2f((value - max) * 1.44269504F);
}

/// The sum of exp(logit - max) over the logits seen so far.
struct RunningSum {
  float max = -FLT_MAX;  // finite, so that a logit of -infinity adds zero and not NaN
  float sum = 0;

  template <int N, typename Logits>
  __device__ __forceinline__ void add(const Logits& logits) {
    float new_max = max;
    for (int i = 0; i < N; ++i) new_max = fmaxf(new_max, logits[i]);
    float added = 0;
    for (int i = 0; i < N; ++i) added += exp_of_difference(logits[i], new_max);
    sum = sum * exp_of_difference(max, new_max) + added;
    max = new_max;
  }
};

/// Calls visit(index of the first logit, pack) on this thread's packs, loading several ahead.
template <bool kBackwards, typename T, typename Visit>
__device__ __forceinline__ void for_each_pack(const T* row, const AlignedSplit<T>& split, Visit visit) {
  const auto start = [&](int64_t pack) {
    return split.pack_start(kBackwards ? split.packs - 1 - pack : pack);
  };
  const int64_t threads = blockDim.x;
  for (int64_t first = threadIdx.x; first < split.packs; first += kPacksInFlight * threads) {
    Pack<T> packs[kPacksInFlight]{};
#pragma unroll
    for (int k = 0; k < kPacksInFlight; ++k) {
      if (first + k * threads < split.packs)
        packs[k] = vector_at<const Pack<T>>(row + start(first + k * threads));
    }
#pragma unroll
    for (int k = 0; k < kPacksInFlight; ++k) {
      if (first + k * threads < split.packs) visit(start(first + k * threads), packs[k]);
    }
  }
}

template <typename T>
__device__ __forceinline__ void fill_with_zeros(T* row, const AlignedSplit<T>& split) {
  if (threadIdx.x < split.loose) row[split.loose_index(threadIdx.x)] = T{};
  for (int64_t pack = threadIdx.x; pack < split.packs; pack += blockDim.x) {
    vector_at<Pack<T>>(row + split.pack_start(pack)) = Pack<T>{};
  }
}

template <typename T>
__device__ __forceinline__ void replace_by_gradient(T* row, const AlignedSplit<T>& split, int64_t target,
                                                    float max, float sum, float scale) {
  constexpr int N = kPackSize<T>;
  const float to_scaled_softmax = scale / sum;
  if (threadIdx.x < split.loose) {
    const int64_t index = split.loose_index(threadIdx.x);
    const float softmax = exp_of_difference(to_float(row[index]), max) * to_scaled_softmax;
    assign(row[index], index == target ? softmax - scale : softmax);
  }
  // Backwards, because the row's end is the likeliest to be in the cache still.
  for_each_pack<true>(row, split, [&](int64_t start, const Pack<T>& logits) {
    Floats<N> gradient;
    for (int i = 0; i < N; ++i) gradient[i] = exp_of_difference(logits[i], max) * to_scaled_softmax;
    if (start <= target && target < start + N) {
      for (int i = 0; i < N; ++i) gradient[i] -= i == static_cast<int>(target - start) ? scale : 0.0F;
    }
    vector_at<Pack<T>>(row + start) = Pack<T>::rounded(gradient);
  });
}

template <typename T>
__global__ void __launch_bounds__(kMaxThreads) cross_entropy_kernel(CrossEntropy op) {
  const ThreadGroup block(static_cast<int>(blockDim.x));
  for (int64_t token = blockIdx.x; token < op.tokens; token += gridDim.x) {
    T* row = static_cast<T*>(op.logits) + token * op.vocab_size;
    const AlignedSplit<T> split(row, op.vocab_size);
    const int64_t target = op.targets[token];
    if (target == kNoTarget) {
      if (threadIdx.x == 0) op.losses[token] = 0;
      if (op.grad_scale != nullptr) fill_with_zeros(row, split);
      continue;
    }
    // Read ahead of the reductions, after which it is overwritten. A target out of range gives a NaN loss.
    const float target_logit =
        threadIdx.x == 0 && 0 <= target && target < op.vocab_size ? to_float(row[target]) : NAN;

    RunningSum own;
    if (threadIdx.x < split.loose) own.add<1>(Floats<1>{to_float(row[split.loose_index(threadIdx.x)])});
    for_each_pack<false>(row, split, [&](int64_t, const Pack<T>& logits) { own.add<kPackSize<T>>(logits); });
    const float max = group_max(own.max, block);
    const float sum = group_sum(own.sum * exp_of_difference(own.max, max), block);

    if (threadIdx.x == 0) op.losses[token] = (max - target_logit) + logf(sum);
    if (op.grad_scale != nullptr) replace_by_gradient(row, split, target, max, sum, *op.grad_scale);
  }
}

}  // namespace

void cross_entropy(const CrossEntropy& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    // Large blocks mean few rows in flight, which the cache can then hold for the second pass.
    const int threads =
        power_of_two_for(op.vocab_size / (kPackSize<T> * kPacksInFlight), kMinThreads, kMaxThreads);
    launch("cross_entropy", cross_entropy_kernel<T>, op.tokens, threads, where, op);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
