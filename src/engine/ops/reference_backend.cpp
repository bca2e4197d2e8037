#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <ATen/ops/zeros_like.h>

#include "engine/ops/library_backend.hpp"
#include "engine/ops/reference_routing.hpp"

namespace accelbench {
namespace {

Tensor widened(const Tensor& x) { return x.to(sum_type(x)); }

Tensor activated(Activation activation, const Tensor& x) {
  return activation == Activation::silu ? at::silu(x) : at::gelu(x, "tanh");
}

/// The largest finite value of an 8-bit floating-point type.
float fp8_limit(at::ScalarType type) {
  return type == at::kFloat8_e4m3fn ? 448.0F : type == at::kFloat8_e4m3fnuz ? 240.0F : 57344.0F;
}

/// Calls visit(first, count) over parts of a flat buffer, so that temporaries stay small.
template <typename Visit>
void for_each_part(const Tensor& flat, Visit visit) {
  const int64_t part = flat.is_cpu() ? int64_t{1} << 20 : int64_t{1} << 24;
  for (int64_t first = 0; first < flat.numel(); first += part)
    visit(first, std::min(part, flat.numel() - first));
}

class ReferenceBackend final : public LibraryBackend, ReferenceRouting {
 public:
  using LibraryBackend::LibraryBackend;

  void run(Op& op) override {
    std::visit([this](auto& held) { this->compute(held); }, op);
  }

  using LibraryBackend::compute;
  using ReferenceRouting::compute;

  static void compute(const EmbeddingBackward& op) {
    const Tensor dy = widened(op.dy)
                          .index_select(0, op.positions)
                          .masked_fill(op.sorted_ids.eq(op.padding_id).unsqueeze(1), 0);
    const Tensor total = widened(op.table_grad);
    total.index_add_(0, op.sorted_ids, dy);
    op.table_grad.copy_(total);
  }

  static void compute(const RmsNorm& op) {
    const Tensor x = widened(op.sublayer_output.defined() ? op.sum.copy_(op.x + op.sublayer_output) : op.x);
    op.rstd.copy_((x.square().mean(-1, true) + op.epsilon).rsqrt());
    op.y.copy_(x * op.rstd * (widened(op.weight) + op.weight_offset));
  }

  static void compute(const RmsNormBackward& op) {
    const Tensor normed = widened(op.x) * op.rstd;
    const Tensor dy = widened(op.dy);
    op.weight_grad.add_((dy * normed).flatten(0, -2).sum(0));
    const Tensor d_normed = dy * (widened(op.weight) + op.weight_offset);
    const Tensor dx = (d_normed - normed * (d_normed * normed).mean(-1, true)) * op.rstd;
    op.dx.copy_(op.accumulate_dx ? dx + op.dx : dx);
  }

  static void compute(const Rope& op) {
    const Tensor x = op.gathered().narrow(-1, 0, 2 * op.cos.size(1)).unflatten(0, {-1, op.cos.size(0)});
    const Tensor cos = op.cos.unsqueeze(1);
    const Tensor sin = (op.inverse ? -op.sin : op.sin).unsqueeze(1);
    const std::vector<Tensor> half = widened(x).chunk(2, -1);
    x.copy_(at::cat({half[0] * cos - half[1] * sin, half[1] * cos + half[0] * sin}, -1));
  }

  static void compute(const Swiglu& op) {
    const std::vector<Tensor> half = widened(op.gate_up).chunk(2, 1);
    const Tensor y = activated(op.activation, half[0]) * half[1];
    op.y.copy_(op.row_weights.defined() ? y * op.row_weights.unsqueeze(1) : y);
  }

  static void compute(const SwigluBackward& op) {
    const std::vector<Tensor> half = widened(op.gate_up).chunk(2, 1);
    const Tensor gate = activated(op.activation, half[0]);
    Tensor dy = widened(op.dy);
    if (op.row_weights.defined()) {
      op.row_weight_grads.copy_((dy * gate * half[1]).sum(1));
      dy = dy * op.row_weights.unsqueeze(1);
    }
    const Tensor d_gate = op.activation == Activation::silu
                              ? at::silu_backward(dy * half[1], half[0])
                              : at::gelu_backward(dy * half[1], half[0], "tanh");
    op.gate_up.copy_(at::cat({d_gate, dy * gate}, 1));
  }

  static void compute(const CrossEntropy& op) {
    const Tensor has_no_target = op.targets.eq(kernels::kNoTarget).unsqueeze(1);
    const Tensor target = op.targets.clamp_min(0).unsqueeze(1);
    const Tensor log_softmax = op.logits.log_softmax(1, sum_type(op.logits));
    const Tensor of_target = log_softmax.gather(1, target);
    op.losses.copy_(of_target.neg().masked_fill(has_no_target, 0).squeeze(1));
    if (!op.grad_scale.defined()) return;
    op.logits.copy_(log_softmax.exp_()
                        .scatter_(1, target, of_target.expm1())
                        .mul_(op.grad_scale)
                        .masked_fill_(has_no_target, 0));
  }

  static void compute(const SumSquares& op) {
    const Tensor sum = at::zeros_like(op.total, at::kDouble);
    for_each_part(op.x, [&](int64_t first, int64_t count) {
      sum.add_(widened(op.x.narrow(0, first, count)).square().sum());
    });
    op.total.copy_(sum);
  }

  static void compute(const AdamW& op) {
    for_each_part(op.weight, [&](int64_t first, int64_t count) {
      const auto part = [&](const Tensor& flat) { return flat.narrow(0, first, count); };
      const Tensor grad = widened(part(op.grad)) * op.clip;
      const Tensor m = widened(part(op.first_moment)).lerp_(grad, 1 - op.constants.beta1);
      const Tensor v = widened(part(op.second_moment)).lerp_(grad.square(), 1 - op.constants.beta2);
      const Tensor denominator = v.sqrt().mul_(op.factors[2]).add_(op.constants.epsilon);
      const Tensor weight =
          widened(part(op.weight)).mul_(op.factors[0]).addcdiv_(m * op.factors[1], denominator, -1);
      part(op.first_moment).copy_(m);
      part(op.second_moment).copy_(v);
      part(op.weight).copy_(weight);
      if (op.bf16_copy.defined()) part(op.bf16_copy).copy_(weight);
    });
  }

  static void compute(const Quantise& op) {
    // Its arithmetic is defined as fp32, whatever the operands are.
    const at::ScalarType type = (op.plain.defined() ? op.plain : op.transposed).scalar_type();
    const float limit = fp8_limit(type);
    const Tensor x = op.x.to(at::kBFloat16);
    op.scale.copy_(x.abs().amax().to(at::kFloat).clamp_min(kernels::kLeastQuantisedRange) / limit);
    const Tensor rounded =
        x.to(at::kFloat).mul_(op.scale.to(at::kFloat).reciprocal()).clamp_(-limit, limit).to(type);
    if (op.plain.defined()) op.plain.copy_(rounded);
    if (op.transposed.defined()) op.transposed.copy_(rounded.t());
  }

  static void compute(const FillWeights& op) {
    // ATen has no unsigned 64-bit arithmetic, so these are made on the host.
    const Tensor flat = op.out.view(-1);
    for_each_part(flat, [&](int64_t first, int64_t count) {
      const Tensor values = at::empty({count}, at::kFloat);
      kernels::runnable_cpu_kernels().front()->fill_weights(
          {kernels::DType::f32, count, values.data_ptr(), op.key, op.first_index + first,
           static_cast<float>(op.stddev)},
          {});
      flat.narrow(0, first, count).copy_(values);
    });
  }
};

}  // namespace

std::unique_ptr<Backend> reference_backend(Libraries libraries) {
  return std::make_unique<ReferenceBackend>(std::move(libraries));
}

}  // namespace accelbench
