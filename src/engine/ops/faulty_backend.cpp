#include <ATen/ops/empty_strided.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "engine/ops/backend_stack.hpp"
#include "engine/ops/expert_gemms.hpp"
#include "engine/ops/sdpa.hpp"

namespace accelbench {
namespace {

class FaultyBackend final : public Backend {
 public:
  FaultyBackend(Backend& inner, std::optional<int64_t> layer) : inner_(inner), layer_(layer) {}

  void set_step(std::optional<int64_t> step) override { step_ = step; }
  void run(Op& op) override {
    const auto found = replacements_.find(op.index());
    const bool is_spared = found == replacements_.end() || (layer_ && site_of(op).layer != layer_);
    if (!is_spared) keep_result_in_place(op);
    is_spared ? inner_.run(op) : found->second(op);
  }

  /// Calls `replacement` for each such operation, and not the inner backend.
  template <typename Operator, typename Replacement>
  void replace(const Replacement& replacement) {
    replacements_[Op(Operator{}).index()] = [=](Op& op) { replacement(std::get<Operator>(op)); };
  }
  /// True only once, so that a run which goes back to a checkpoint gets past the step.
  bool strikes_at(int64_t step) { return step_ == step && !std::exchange(has_struck_, true); }

 private:
  Backend& inner_;
  std::optional<int64_t> layer_;
  std::map<size_t, std::function<void(Op&)>> replacements_;
  std::optional<int64_t> step_;
  bool has_struck_ = false;
};

Tensor fp32_copy(const Tensor& x) { return x.to(at::kFloat, false, /*copy=*/true); }

void store_truncated(const Tensor& out, const Tensor& exact) {
  out.copy_(exact.view(at::kInt).bitwise_and(-65536).view(at::kFloat));
}

/// Kernels that make bf16 by dropping the low bits of an fp32 value. GEMMs and attention are the vendor's, so
/// they still round.
void truncate_bf16(FaultyBackend& faulty, Backend& inner) {
  faulty.replace<RmsNorm>([&](const RmsNorm& op) {
    if (op.sum.defined()) store_truncated(op.sum, fp32_copy(op.x) + op.sublayer_output);
    const Tensor x = fp32_copy(op.sum.defined() ? op.sum : op.x);
    const RmsNorm wide{op.site,         x, {}, fp32_copy(op.weight), op.epsilon, {}, fp32_copy(op.y), op.rstd,
                       op.weight_offset};
    store_truncated(op.y, inner.call(wide).y);
  });
  faulty.replace<Rope>([&](const Rope& op) {
    store_truncated(op.x, inner.call(Rope{op.site, fp32_copy(op.gathered()), op.cos, op.sin, op.inverse}).x);
  });
  faulty.replace<Swiglu>([&](const Swiglu& op) {
    store_truncated(
        op.y,
        inner.call(Swiglu{op.site, fp32_copy(op.gate_up), fp32_copy(op.y), op.activation, op.row_weights}).y);
  });
  faulty.replace<AdamW>([&](const AdamW& op) {
    inner.call(op);
    if (op.bf16_copy.defined()) store_truncated(op.bf16_copy, op.weight);
  });
}

/// In fp32, since LibTorch's bf16 attention crawls on a CPU without bf16 instructions.
void drop_causal_mask(FaultyBackend& faulty) {
  faulty.replace<Attention>([](Attention& op) {
    Attention wide{.q = op.q.to(at::kFloat), .k = op.k.to(at::kFloat), .v = op.v.to(at::kFloat)};
    Sdpa{.variant = {.repeats_kv_heads = true}, .is_causal = false}.forward(wide);
    op.out = wide.out.to(op.q.scalar_type());
    op.kept = std::move(wide.kept);
  });
  faulty.replace<AttentionBackward>([](AttentionBackward& op) {
    op.d_out = op.d_out.to(at::kFloat);
    Sdpa::backward(op);
  });
}

/// Scaling the queries scales the scores. They are parts of a larger matrix, and keep its strides.
void raise_attention_scale(FaultyBackend& faulty, Backend& inner) {
  static constexpr double kFactor = 1.05;
  const auto with_scaled_queries = [&inner]<typename Operator>(Operator& op) {
    const Tensor q = op.q;
    op.q = at::empty_strided(q.sizes(), q.strides(), q.options()).copy_(q * kFactor);
    op = inner.call(std::move(op));
    op.q = q;
  };
  faulty.replace<Attention>(with_scaled_queries);
  faulty.replace<AttentionBackward>([=](AttentionBackward& op) {
    with_scaled_queries(op);
    op.dq.mul_(kFactor);
  });
}

/// Calls spoil(out, a, b, bias) after the forward GEMM of `down` has set out to a b + bias.
template <typename Spoil>
void spoil_down_gemm(FaultyBackend& faulty, Backend& inner, const Spoil& spoil) {
  const auto is_struck = [](OpSite site) {
    return site.operation == Operation::down && site.kind != SiteKind::adapter &&
           site.direction == Direction::forward;
  };
  faulty.replace<Linear>([=, &inner](const Linear& op) {
    inner.call(op);
    if (!is_struck(op.site)) return;
    for (const Linear& part : for_each_expert(op)) {
      if (part.x.size(0) > 1) spoil(part.y, part.x.to(at::kFloat), part.weight.t().to(at::kFloat), part.bias);
    }
  });
  faulty.replace<Fp8Gemm>([=, &inner](const Fp8Gemm& op) {
    inner.call(op);
    if (is_struck(op.site))
      spoil(op.out, op.a.to(at::kFloat) * op.a_scale, op.b.to(at::kFloat) * op.b_scale, op.bias);
  });
}

void drop_last_terms(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& /*bias*/) {
  constexpr int64_t kDropped = 8;
  out.sub_(a.slice(1, -kDropped).mm(b.slice(0, -kDropped)));
}

/// Neighbouring tokens may be the same, so the last row takes the least alike of the few before it.
void repeat_stale_row(const Tensor& out, const Tensor& /*a*/, const Tensor& /*b*/, const Tensor& /*bias*/) {
  const Tensor earlier = out.slice(0, -9, -1);
  const Tensor last = out.slice(0, -1);
  last.copy_(earlier.index_select(0, (earlier - last).abs().sum(1).argmax(0, /*keepdim=*/true)));
}

void accumulate_in_bf16(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& bias) {
  const Tensor sum = at::zeros_like(out, at::kBFloat16);
  const Tensor left = a.t().to(at::kBFloat16).contiguous().unsqueeze(2);
  const Tensor right = b.to(at::kBFloat16).contiguous();
  for (int64_t term = 0; term < a.size(1); ++term) sum.addcmul_(left[term], right[term]);
  out.copy_(bias.defined() ? sum + bias : sum);
}

/// The exponent's lowest bit, in the largest value of a row that the audit does not sample.
void flip_exponent_bit(const Tensor& out, const Tensor& /*a*/, const Tensor& /*b*/, const Tensor& /*bias*/) {
  const Tensor row = out[out.size(0) / 3];
  const Tensor largest = row.abs().argmax(0, /*keepdim=*/true);
  const Tensor bits = row.gather(0, largest).to(at::kFloat).view(at::kInt).bitwise_xor(1 << 23);
  row.scatter_(0, largest, bits.view(at::kFloat).to(row.scalar_type()));
}

/// A selection that is off by one: in place of the last of its experts, each token gets the next best.
void pick_wrong_expert(FaultyBackend& faulty, Backend& inner) {
  faulty.replace<Route>([&](const Route& op) {
    inner.call(op);
    const int64_t top_k = op.picks.size(1);
    const Tensor best = op.logits.argsort(/*stable=*/true, 1, /*descending=*/true).narrow(1, 0, top_k + 1);
    best.select(1, top_k - 1).copy_(best.select(1, top_k));
    const Tensor picks = std::get<0>(best.narrow(1, 0, top_k).sort(1));
    const Tensor weights = op.probabilities.gather(1, picks);
    op.picks.copy_(picks);
    op.weights.copy_(op.normalises ? weights / weights.sum(1, /*keepdim=*/true) : weights);
  });
}

void inject_fault(FaultyBackend& faulty, Backend& inner, const Job& job, int64_t rank) {
  switch (job.execution.fault) {
    case Fault::none:
      return;
    case Fault::no_update:
      return faulty.replace<AdamW>([](const AdamW& /*op*/) {});
    case Fault::half_lr:
      return faulty.replace<AdamW>([&](AdamW op) {
        op.factors = op.factors.clone();
        op.factors[0].add_(1).mul_(0.5);
        op.factors[1].mul_(0.5);
        inner.call(std::move(op));
      });
    case Fault::half_wave_norm:
      // A reduction that was written for 32 lanes sums half of each row on a wave of 64.
      return faulty.replace<RmsNorm>([&](const RmsNorm& op) {
        inner.call(op);
        const Tensor x = (op.sum.defined() ? op.sum : op.x).to(at::kFloat);
        op.rstd.copy_((x.chunk(2, -1)[0].square().sum(-1, true) / x.size(-1) + op.epsilon).rsqrt());
        op.y.copy_(x * op.rstd * (op.weight.to(at::kFloat) + op.weight_offset));
      });
    case Fault::no_rope:
      return faulty.replace<Rope>([](const Rope& op) { op.gathered(); });
    case Fault::lost_attention_grad:
      return faulty.replace<AttentionBackward>([&](AttentionBackward& op) {
        op = inner.call(std::move(op));
        op.dq.zero_();
        op.dk.zero_();
      });
    case Fault::no_causal_mask:
      return drop_causal_mask(faulty);
    case Fault::zero_attention:
      faulty.replace<Attention>([](Attention& op) {
        op.out = at::zeros({op.q.size(0) * op.q.size(1), op.q.size(2) * op.q.size(3)}, op.q.options());
      });
      return faulty.replace<AttentionBackward>([](const AttentionBackward& op) {
        for (const Tensor& gradient : {op.dq, op.dk, op.dv}) gradient.zero_();
      });
    case Fault::grad_scale:
      return faulty.replace<CrossEntropy>([&](CrossEntropy op) {
        if (op.grad_scale.defined()) op.grad_scale = op.grad_scale * 0.5;
        inner.call(std::move(op));
      });
    case Fault::truncate_bf16:
      return truncate_bf16(faulty, inner);
    case Fault::late_nan:
      return faulty.replace<SumSquares>([&, step = job.total_steps * 9 / 10](const SumSquares& op) {
        if (faulty.strikes_at(step)) op.x[0].fill_(NAN);
        inner.call(op);
      });
    case Fault::dropped_terms:
      return spoil_down_gemm(faulty, inner, &drop_last_terms);
    case Fault::stale_row:
      return spoil_down_gemm(faulty, inner, &repeat_stale_row);
    case Fault::bf16_accumulation:
      return spoil_down_gemm(faulty, inner, &accumulate_in_bf16);
    case Fault::flipped_bit:
      return spoil_down_gemm(faulty, inner, &flip_exponent_bit);
    case Fault::attention_scale:
      return raise_attention_scale(faulty, inner);
    case Fault::wrong_expert:
      return pick_wrong_expert(faulty, inner);
    case Fault::replica_drift:
      // It strikes the last replica's first shard, since a last shard may be all padding.
      if (rank != job.topology.ranks - job.topology.shard_size) return;
      // One flipped bit is the least that a memory error can do to a weight.
      return faulty.replace<AdamW>([&, step = job.total_steps / 2](const AdamW& op) {
        inner.call(op);
        if (faulty.strikes_at(step)) op.weight.view(at::kShort)[0].bitwise_xor_(1);
      });
  }
}

}  // namespace

std::unique_ptr<Backend> faulty_backend(Backend& inner, const Job& job, int64_t rank) {
  auto faulty = std::make_unique<FaultyBackend>(inner, job.execution.faulty_layer);
  inject_fault(*faulty, inner, job, rank);
  return faulty;
}

}  // namespace accelbench
