// A softmax s with gradient g gives its logits s (g - s . g). The probabilities and the weights each add one
// such term. Weights that are not normalised are part of the softmax over all the experts.
#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

template <typename T>
void route_token_backward(const RouteBackward& args, int64_t token) {
  const int64_t experts = args.shape.experts;
  const int64_t first_pick = token * args.shape.top_k;
  const int64_t end_pick = first_pick + args.shape.top_k;
  const float* probabilities = args.probabilities + token * experts;
  const float* grads = args.probability_grad;
  const float real = grads == nullptr ? 0.0F : static_cast<float>(args.is_real[token]);
  const auto grads_at = [=](int64_t i, int64_t n) {
    return grads == nullptr ? Vec{} : load(grads + i, n) * real;
  };
  const auto along_probabilities = static_cast<float>(sum_in_blocks(
      experts, [=](int64_t i, int64_t n) { return load(probabilities + i, n) * grads_at(i, n); }));
  float along_weights = 0;
  for (int64_t pick = first_pick; pick < end_pick; ++pick)
    along_weights += args.weights[pick] * args.row_weight_grads[args.rows[pick]];

  T* d_logits = static_cast<T*>(args.d_logits) + token * experts;
  const float along = args.normalises ? along_probabilities : along_probabilities + along_weights;
  for_each_vector(experts, [=](int64_t i, int64_t n) {
    store(d_logits + i, load(probabilities + i, n) * (grads_at(i, n) - along), n);
  });
  for (int64_t pick = first_pick; pick < end_pick; ++pick) {
    const int32_t expert = args.picks[pick];
    const float grad = grads == nullptr ? 0.0F : grads[expert] * real;
    assign(d_logits[expert],
           probabilities[expert] * (grad - along_probabilities) +
               args.weights[pick] * (args.row_weight_grads[args.rows[pick]] - along_weights));
  }
}

}  // namespace

void route_backward(const RouteBackward& args, Launch /*launch*/) {
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.shape.tokens, args.shape.experts,
                 [&](int64_t token) { route_token_backward<T>(args, token); });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
