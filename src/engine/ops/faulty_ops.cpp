#include "engine/ops/faulty_ops.hpp"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <utility>

#include "engine/ops/forwarding_ops.hpp"
#include "engine/ops/sdpa.hpp"

namespace accelbench {
namespace {

struct NoUpdate final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void adamw(const AdamW& /*op*/) override {}
};

struct HalfRate final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void adamw(const AdamW& op) override {
    AdamW halved = op;
    halved.factors = op.factors.clone();
    halved.factors[0].add_(1).mul_(0.5);
    halved.factors[1].mul_(0.5);
    inner_.adamw(halved);
  }
};

/// A reduction written for 32 lanes, on a wave of 64: it sums half of each row.
struct HalfWaveNorm final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void norm(const Norm& op) override {
    inner_.norm(op);
    const Tensor x = (op.branch.defined() ? op.sum : op.x).to(at::kFloat);
    op.rstd.copy_((x.chunk(2, -1)[0].square().sum(-1, true) / x.size(-1) + op.epsilon).rsqrt());
    op.y.copy_(x * op.rstd * op.weight);
  }
};

struct NoRope final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void rope(const Rope& op) override { op.gathered(); }
};

struct LostAttentionGrad final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void attention_backward(Attention& op, AttentionGradients& gradients) override {
    inner_.attention_backward(op, gradients);
    gradients.dq.zero_();
    gradients.dk.zero_();
  }
};

/// In fp32, since LibTorch's bf16 attention crawls on a CPU without bf16 instructions.
struct NoCausalMask final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void attention(Attention& op) override {
    Attention wide{.q = op.q.to(at::kFloat), .k = op.k.to(at::kFloat), .v = op.v.to(at::kFloat)};
    Sdpa{.variant = {.repeats_kv_heads = true}, .is_causal = false}.forward(wide);
    op.out = wide.out.to(op.q.scalar_type());
    op.kept = std::move(wide.kept);
  }
  void attention_backward(Attention& op, AttentionGradients& gradients) override {
    gradients.d_out = gradients.d_out.to(at::kFloat);
    Sdpa::backward(op, gradients);
  }
};

struct ZeroAttention final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void attention(Attention& op) override {
    op.out = at::zeros({op.q.size(0) * op.q.size(1), op.q.size(2) * op.q.size(3)}, op.q.options());
  }
  void attention_backward(Attention& /*op*/, AttentionGradients& gradients) override {
    for (const Tensor& gradient : {gradients.dq, gradients.dk, gradients.dv}) gradient.zero_();
  }
};

struct HalvedGradients final : ForwardingOps {
  using ForwardingOps::ForwardingOps;
  void cross_entropy(const CrossEntropy& op) override {
    inner_.cross_entropy(
        {op.logits, op.targets, op.grad_scale.defined() ? op.grad_scale * 0.5 : Tensor(), op.losses});
  }
};

/// Kernels that make bf16 by dropping the low bits of an fp32 value. Matrix products and attention are the
/// vendor's, so they still round.
struct TruncatedBf16 final : ForwardingOps {
  using ForwardingOps::ForwardingOps;

  static Tensor wide(const Tensor& x) { return x.to(at::kFloat, false, /*copy=*/true); }
  static void truncate(const Tensor& out, const Tensor& exact) {
    out.copy_(exact.view(at::kInt).bitwise_and(-65536).view(at::kFloat));
  }

  void norm(const Norm& op) override {
    if (op.branch.defined()) truncate(op.sum, wide(op.x) + op.branch);
    const Tensor y = wide(op.y);
    inner_.norm({op.site,
                 wide(op.branch.defined() ? op.sum : op.x),
                 {},
                 wide(op.weight),
                 op.epsilon,
                 {},
                 y,
                 op.rstd});
    truncate(op.y, y);
  }
  void rope(const Rope& op) override {
    const Tensor x = wide(op.gathered());
    inner_.rope({op.site, x, op.cos, op.sin, op.inverse});
    truncate(op.x, x);
  }
  void swiglu(const Swiglu& op) override {
    const Tensor y = wide(op.y);
    inner_.swiglu({op.site, wide(op.gate_up), y});
    truncate(op.y, y);
  }
  void adamw(const AdamW& op) override {
    inner_.adamw(op);
    if (op.bf16_copy.defined()) truncate(op.bf16_copy, op.weight);
  }
};

/// The base of a fault that strikes once, at a given step.
class AtOneStep : public ForwardingOps {
 public:
  AtOneStep(Ops& inner, int64_t bad_step) : ForwardingOps(inner), bad_step_(bad_step) {}

  void begin_step(int64_t step) override {
    step_ = step;
    inner_.begin_step(step);
  }

 protected:
  bool strikes() { return step_ == bad_step_ && !std::exchange(has_struck_, true); }

 private:
  int64_t bad_step_;
  int64_t step_ = 0;
  bool has_struck_ = false;
};

struct NanGradient final : AtOneStep {
  using AtOneStep::AtOneStep;
  void sum_squares(const Tensor& x, const Tensor& total) override {
    if (strikes()) x[0].fill_(NAN);
    inner_.sum_squares(x, total);
  }
};

/// The least that a memory error can do to a weight.
struct FlippedBit final : AtOneStep {
  using AtOneStep::AtOneStep;
  void adamw(const AdamW& op) override {
    inner_.adamw(op);
    if (strikes()) op.weight.view(at::kShort)[0].bitwise_xor_(1);
  }
};

}  // namespace

std::unique_ptr<Ops> faulty_ops(Ops& inner, const Job& job, int64_t rank) {
  switch (job.execution.fault) {
    case Fault::no_update:
      return std::make_unique<NoUpdate>(inner);
    case Fault::half_lr:
      return std::make_unique<HalfRate>(inner);
    case Fault::half_wave_norm:
      return std::make_unique<HalfWaveNorm>(inner);
    case Fault::no_rope:
      return std::make_unique<NoRope>(inner);
    case Fault::lost_attention_grad:
      return std::make_unique<LostAttentionGrad>(inner);
    case Fault::no_causal_mask:
      return std::make_unique<NoCausalMask>(inner);
    case Fault::zero_attention:
      return std::make_unique<ZeroAttention>(inner);
    case Fault::grad_scale:
      return std::make_unique<HalvedGradients>(inner);
    case Fault::truncate_bf16:
      return std::make_unique<TruncatedBf16>(inner);
    case Fault::late_nan:
      return std::make_unique<NanGradient>(inner, job.total_steps * 9 / 10);
    case Fault::replica_drift:
      // The last replica's first shard, since a last shard may be all padding.
      if (rank != job.topology.ranks - job.topology.shard_size) break;
      return std::make_unique<FlippedBit>(inner, job.total_steps / 2);
    case Fault::none:
      break;
  }
  return std::make_unique<ForwardingOps>(inner);
}

}  // namespace accelbench
