#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

template <typename T>
void update_span(const AdamW args, int64_t first, int64_t count) {
  T* weights = static_cast<T*>(args.weight) + first;
  const T* grads = static_cast<const T*>(args.grad) + first;
  T* first_moments = static_cast<T*>(args.first_moment) + first;
  T* second_moments = static_cast<T*>(args.second_moment) + first;
  Bf16* copy = args.bf16_copy == nullptr ? nullptr : static_cast<Bf16*>(args.bf16_copy) + first;
  const AdamFactors factors = *args.factors;
  const float clip = *args.clip;
  for_each_vector(count, [=](int64_t i, int64_t n) {
    const Vec grad = load(grads + i, n) * clip;
    Vec m = load(first_moments + i, n);
    Vec v = load(second_moments + i, n);
    m += (grad - m) * args.one_minus_beta1;
    v += (grad * grad - v) * args.one_minus_beta2;
    const Vec step = factors.step_size * m / (square_root(v) * factors.inv_sqrt_debias + args.epsilon);
    const Vec weight = load(weights + i, n) * factors.decay - step;
    store(first_moments + i, m, n);
    store(second_moments + i, v, n);
    store(weights + i, weight, n);
    if (copy != nullptr) store(copy + i, weight, n);
  });
}

}  // namespace

void sum_squares(const SumSquares& args, Launch /*launch*/) {
  double partials[kReductionParts];
  with_type(args.dtype, [&]<typename T>() {
    for_each_task(kReductionParts, [&](int64_t part) {
      const int64_t first = args.count * part / kReductionParts;
      const int64_t end = args.count * (part + 1) / kReductionParts;
      partials[part] = sum_of_squares(static_cast<const T*>(args.x) + first, end - first);
    });
  });
  double total = 0;
  for (const double partial : partials) total += partial;
  *args.total = static_cast<float>(total);
}

void adamw(const AdamW& args, Launch /*launch*/) {
  with_type(args.dtype, [&]<typename T>() {
    for_each_span(args.count, 1, [&](int64_t first, int64_t count) { update_span<T>(args, first, count); });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
