#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

template <typename T>
void cross_entropy_row(const CrossEntropy& args, int64_t token) {
  const int64_t vocab = args.vocab_size;
  T* logits = static_cast<T*>(args.logits) + token * vocab;
  const int64_t target = args.targets[token];
  if (target == kNoTarget) {
    args.losses[token] = 0.0F;
    if (args.grad_scale != nullptr) __builtin_memset(logits, 0, vocab * sizeof(T));
    return;
  }

  const auto logits_at = [=](int64_t i, int64_t n) {
    const Vec values = load(logits + i, n);
    return n == kLanes ? values : (lane_indices() < static_cast<int32_t>(n) ? values : splat(-kInfinity));
  };
  Vec largest = splat(-kInfinity);
  for_each_vector(vocab, [&](int64_t i, int64_t n) { largest = larger(logits_at(i, n), largest); });
  const float peak = max_lanes(largest);

  const auto sum = static_cast<float>(sum_in_blocks(
      vocab, [&](int64_t i, int64_t n) { return power_of_two((logits_at(i, n) - peak) * kLog2E); }));
  const float target_gap = to_float(logits[target]) - peak;
  args.losses[token] = __builtin_logf(sum) - target_gap;
  if (args.grad_scale == nullptr) return;

  const float scale = *args.grad_scale;
  const float scale_over_sum = scale / sum;
  for_each_vector(vocab, [=](int64_t i, int64_t n) {
    store(logits + i, power_of_two((load(logits + i, n) - peak) * kLog2E) * scale_over_sum, n);
  });
  assign(logits[target], (__builtin_expf(target_gap) / sum - 1.0F) * scale);
}

}  // namespace

void cross_entropy(const CrossEntropy& args, Launch /*launch*/) {
  with_type(args.dtype, [&]<typename T>() {
    for_each_row(args.tokens, args.vocab_size, [&](int64_t token) { cross_entropy_row<T>(args, token); });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
