#include "kernels/activation.hpp"
#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

ACCELBENCH_ELEMENT Vec sigmoid(Vec x) { return 1.0F / (1.0F + power_of_two(x * -kLog2E)); }

}  // namespace

void swiglu_forward(const SwigluForward& args, Launch /*launch*/) {
  const int64_t width = args.intermediate_size;
  with_swiglu_variant(args, [&]<typename T, Activation kActivation, bool kWeighted>() {
    for_each_row(args.tokens, width, [&](int64_t token) {
      const T* gates = static_cast<const T*>(args.gate_up) + token * 2 * width;
      T* y = static_cast<T*>(args.y) + token * width;
      const float weight = kWeighted ? args.row_weights[token] : 1.0F;
      for_each_vector(width, [=](int64_t i, int64_t n) {
        const Vec gate = load(gates + i, n);
        const Vec product = gate * sigmoid(sigmoid_argument<kActivation>(gate)) * load(gates + width + i, n);
        store(y + i, kWeighted ? product * weight : product, n);
      });
    });
  });
}

void swiglu_backward(const SwigluBackward& args, Launch /*launch*/) {
  const int64_t width = args.intermediate_size;
  with_swiglu_variant(args, [&]<typename T, Activation kActivation, bool kWeighted>() {
    for_each_row(args.tokens, width, [&](int64_t token) {
      T* gates = static_cast<T*>(args.gate_up) + token * 2 * width;
      const T* dy = static_cast<const T*>(args.dy) + token * width;
      const float weight = kWeighted ? args.row_weights[token] : 1.0F;
      // Returns these columns' terms of the row weight's gradient.
      const auto replace_by_gradient = [=](int64_t i, int64_t n) {
        const Vec gate = load(gates + i, n);
        const Vec up = load(gates + width + i, n);
        const Vec open = sigmoid(sigmoid_argument<kActivation>(gate));
        const Vec unweighted = load(dy + i, n) * open;
        const Vec passed = kWeighted ? unweighted * weight : unweighted;
        store(gates + i, passed * up * (1.0F + argument_growth<kActivation>(gate) * (1.0F - open)), n);
        store(gates + width + i, passed * gate, n);
        return unweighted * gate * up;
      };
      if constexpr (kWeighted) {
        args.row_weight_grads[token] = static_cast<float>(sum_in_blocks(width, replace_by_gradient));
      } else {
        for_each_vector(width, replace_by_gradient);
      }
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
