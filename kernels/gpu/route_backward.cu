// A softmax s with gradient g gives its logits s (g - s . g). The probabilities and the weights each add one
// such term. A thread group takes a token, and each of its threads reads all the token's picks.
#include "kernels/gpu/token_groups.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {
namespace {

template <typename T, bool kVectorised, int N = kHeldExperts<kVectorised>>
__global__ void __launch_bounds__(kExpertThreads) route_backward_kernel(RouteBackward op, int group_size) {
  for_each_token(op.shape.tokens, group_size, [&](const ThreadGroup& group, int64_t token, bool exists) {
    const Slice<N, kVectorised> slice(group, 0, exists ? op.shape.experts : 0);
    const auto probabilities = slice.load(op.probabilities + token * op.shape.experts);
    Floats<N> grads{};
    if (op.probability_grad != nullptr) {
      const auto of_real_token = slice.load(op.probability_grad);
      const auto real = static_cast<float>(op.is_real[token]);
      for (int i = 0; i < N; ++i) grads[i] = of_real_token[i] * real;
    }

    Floats<N> weights{};
    Floats<N> weight_grads{};
    uint32_t picked = 0;
    float along_weights = 0;
#pragma unroll 2
    for (int64_t pick = token * op.shape.top_k; pick < (token + 1) * op.shape.top_k; ++pick) {
      const int32_t expert = op.picks[pick];
      const float weight = op.weights[pick];
      const float grad = op.row_weight_grads[op.rows[pick]];
      along_weights += weight * grad;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if (expert != static_cast<int32_t>(slice.column(i))) continue;
        weights[i] = weight;
        weight_grads[i] = grad;
        picked |= 1U << i;
      }
    }

    float along_probabilities = 0;
    for (int i = 0; i < N; ++i) along_probabilities += probabilities[i] * grads[i];
    along_probabilities = group_sum(along_probabilities, group);
    // Weights that are not normalised are part of the softmax over all the experts.
    const float of_unpicked = op.normalises ? 0.0F : -along_weights;
    Floats<N> d_logits;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float through_weights = (picked >> i & 1U) != 0 ? weights[i] * (weight_grads[i] - along_weights)
                                                            : probabilities[i] * of_unpicked;
      d_logits[i] = probabilities[i] * (grads[i] - along_probabilities) + through_weights;
    }
    slice.store(static_cast<T*>(op.d_logits) + token * op.shape.experts, d_logits);
  });
}

}  // namespace

void route_backward(const RouteBackward& op, Launch where) {
  with_type(op.dtype, [&]<typename T>() {
    launch_over_tokens("route_backward", route_backward_kernel<T, true>, route_backward_kernel<T, false>,
                       aligned_16(op.probabilities, op.probability_grad, op.d_logits), op, where);
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
