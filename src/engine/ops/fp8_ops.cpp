#include "engine/ops/fp8_ops.hpp"

#include <ATen/ops/_scaled_mm.h>
#include <ATen/ops/empty.h>

#include "core/job.hpp"
#include "engine/ops/forwarding_ops.hpp"
#include "engine/ops/products.hpp"

namespace accelbench {
namespace {

/// out = a b^T + bias, for contiguous `a` and `b`.
void scaled_product(Tensor out, const Tensor& a, const Tensor& a_scale, const Tensor& b,
                    const Tensor& b_scale, const Tensor& bias = {}) {
  check_fp8_operands(a, b.t());
  at::_scaled_mm_out(out, a, b.t(), a_scale, b_scale, bias.defined() ? std::optional(bias) : std::nullopt,
                     std::nullopt, out.scalar_type());
}

class Fp8Ops final : public ForwardingOps {
 public:
  Fp8Ops(Ops& inner, bool fnuz)
      : ForwardingOps(inner), value_type_(fp8_value_type(fnuz)), gradient_type_(fp8_gradient_type(fnuz)) {}

  void linear(const Linear& op) override {
    if (op.site.layer == kNoLayer) return inner_.linear(op);
    const Quantise x = rounded(op.x, value_type_, kPlain);
    const Quantise weight = rounded(op.weight, value_type_, kPlain);
    scaled_product(op.y, x.plain, x.scale, weight.plain, weight.scale, op.bias);
  }

  void linear_backward(const LinearBackward& op) override {
    if (op.site.layer == kNoLayer) return inner_.linear_backward(op);
    const Quantise dy =
        rounded(op.dy, gradient_type_, op.weight_grad.defined() ? kPlain | kTransposed : kPlain);
    {
      const Quantise weight = rounded(op.weight, value_type_, kTransposed);
      scaled_product(op.dx, dy.plain, dy.scale, weight.transposed, weight.scale);
    }
    if (!op.weight_grad.defined()) return;
    const Quantise x = rounded(op.x, value_type_, kTransposed);
    const Tensor weight_grad = at::empty(op.weight.sizes(), op.weight.options());
    scaled_product(weight_grad, dy.transposed, dy.scale, x.transposed, x.scale);
    op.weight_grad.add_(weight_grad);
    add_bias_gradient(op);
  }

 private:
  static constexpr int kPlain = 1;
  static constexpr int kTransposed = 2;

  Quantise rounded(const Tensor& x, at::ScalarType type, int forms) {
    Quantise op{.x = x, .scale = at::empty({}, x.options().dtype(at::kFloat))};
    if ((forms & kPlain) != 0) op.plain = at::empty(x.sizes(), x.options().dtype(type));
    if ((forms & kTransposed) != 0)
      op.transposed = at::empty({x.size(1), x.size(0)}, x.options().dtype(type));
    inner_.quantise(op);
    return op;
  }

  at::ScalarType value_type_;
  at::ScalarType gradient_type_;
};

}  // namespace

void check_fp8_operands(const Tensor& a, const Tensor& b) {
  const auto is_e5m2 = [](const Tensor& x) {
    return x.scalar_type() == at::kFloat8_e5m2 || x.scalar_type() == at::kFloat8_e5m2fnuz;
  };
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2, "an fp8 product needs two matrices");
  TORCH_CHECK(a.is_contiguous() && b.t().is_contiguous(),
              "an fp8 product needs a row-major times a column-major matrix");
  TORCH_CHECK(b.size(0) % kFp8Multiple == 0 && b.size(1) % kFp8Multiple == 0,
              "an fp8 product needs sizes divisible by 16, not ", b.sizes());
  TORCH_CHECK(!is_e5m2(a) || !is_e5m2(b), "an fp8 product needs one operand in e4m3");
}

std::unique_ptr<Ops> fp8_ops(Ops& inner, bool fnuz) { return std::make_unique<Fp8Ops>(inner, fnuz); }

}  // namespace accelbench
