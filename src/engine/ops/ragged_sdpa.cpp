#include "engine/ops/ragged_sdpa.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

namespace accelbench {
namespace {

/// Calls visit(one sequence as a batch of its own, its first token).
template <typename Visit>
void for_each_sequence(const Attention& op, const Visit& visit) {
  const std::vector<int64_t>& starts = op.sequences.starts;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const auto own = [&](const Tensor& x) { return x.slice(1, starts[i], starts[i + 1]); };
    visit(Attention{op.site, own(op.q), own(op.k), own(op.v), op.window}, starts[i]);
  }
}

}  // namespace

void RaggedSdpa::forward(Attention& op) const {
  if (is_one_call) return Sdpa{.variant = variant, .flash_window = op.window}.forward(op);
  op.kept.clear();
  op.out.reset();
  op.out = at::empty({op.q.size(1), op.q.size(2) * op.q.size(3)}, op.q.options());
  op.kept = {op.out};
  for_each_sequence(op, [&](Attention one, int64_t first) {
    Sdpa::of(variant, one).forward(one);
    op.out.narrow(0, first, one.q.size(1)).copy_(one.out);
  });
}

void RaggedSdpa::backward(AttentionBackward& op) const {
  if (is_one_call) return Sdpa::backward(op);
  for_each_sequence(op, [&](const Attention& one, int64_t first) {
    const int64_t length = one.q.size(1);
    const auto own = [&](const Tensor& x) { return x.narrow(1, first, length); };
    AttentionBackward part{one, op.d_out.narrow(0, first, length), own(op.dq), own(op.dk), own(op.dv)};
    Sdpa::of(variant, one).forward_and_backward(part);
    own(op.dq).copy_(part.dq);
    own(op.dk).copy_(part.dk);
  });
}

Attention with_sequences(Attention op, const std::vector<int64_t>& starts) {
  for (Tensor* x : {&op.q, &op.k, &op.v}) *x = by_token(*x).unsqueeze(0);
  op.sequences = {starts, at::tensor(starts).to(op.q.device(), at::kInt)};
  return op;
}

}  // namespace accelbench
