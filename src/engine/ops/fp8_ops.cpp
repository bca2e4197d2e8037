#include "engine/ops/fp8_ops.hpp"

#include <ATen/Context.h>
#include <ATen/ops/_scaled_mm.h>
#include <ATen/ops/empty.h>
#if __has_include(<ATen/ops/_scaled_addmm.h>)
#include <ATen/ops/_scaled_addmm.h>
#define ACCELBENCH_HAS_SCALED_ADDMM
#endif

#include "engine/ops/forwarding_ops.hpp"
#include "engine/ops/gemms.hpp"
#include "job/job.hpp"

namespace accelbench {
namespace {

struct Fp8Matrix {
  Tensor values;
  Tensor scale;
};

/// Fast accumulation drops the low bits of partial sums. Activations bear that, and gradients are spared it.
enum class Accumulation { precise, fast };

/// out = a b + bias, for a row-major `a` and a column-major `b`.
void multiply(Tensor out, const Fp8Matrix& a, const Fp8Matrix& b,
              Accumulation accumulation = Accumulation::precise, const Tensor& bias = {}) {
  check_fp8_operands(a.values, b.values);
  at::_scaled_mm_out(out, a.values, b.values, a.scale, b.scale,
                     bias.defined() ? std::optional(bias) : std::nullopt, std::nullopt, out.scalar_type(),
                     accumulation == Accumulation::fast);
}

/// total += a b.
void multiply_and_add(Tensor& total, const Fp8Matrix& a, const Fp8Matrix& b) {
#ifdef ACCELBENCH_HAS_SCALED_ADDMM
  if (can_accumulate_fp8_products(total.device())) {
    const std::array recipe{static_cast<int64_t>(at::blas::ScalingType::TensorWise)};
    at::_scaled_addmm_(total, a.values, b.values, {a.scale}, recipe, {}, {b.scale}, recipe, {});
    return;
  }
#endif
  const Tensor product = at::empty(total.sizes(), total.options().dtype(at::kBFloat16));
  multiply(product, a, b);
  total.add_(product);
}

class Fp8Ops final : public ForwardingOps {
 public:
  Fp8Ops(Ops& inner, bool fnuz)
      : ForwardingOps(inner), value_type_(fp8_value_type(fnuz)), gradient_type_(fp8_gradient_type(fnuz)) {}

  void linear(const Linear& op) override {
    if (op.site.layer == kNoLayer) return inner_.linear(op);
    const Quantise x{op.x, room_for(op.x, value_type_), op.x_transposed,
                     op.x_scale.defined() ? op.x_scale : new_scale(op.x)};
    inner_.quantise(x);
    multiply(op.y, {x.plain, x.scale}, right_operand(op.weight.t(), op.weight_scale), Accumulation::fast,
             op.bias);
  }

  void linear_backward(const LinearBackward& op) override {
    if (op.site.layer == kNoLayer) return inner_.linear_backward(op);
    Tensor weight_grad = op.weight_grad;
    const Quantise dy{op.dy, room_for(op.dy, gradient_type_),
                      weight_grad.defined() ? room_for(op.dy.t(), gradient_type_) : Tensor(),
                      new_scale(op.dy)};
    inner_.quantise(dy);
    multiply(op.dx, {dy.plain, dy.scale}, right_operand(op.weight, op.weight_scale));
    if (!weight_grad.defined()) return;
    const Fp8Matrix x = right_operand(op.x, op.x_scale);
    if (op.overwrite_weight_grad) {
      multiply(weight_grad, {dy.transposed, dy.scale}, x);
    } else {
      multiply_and_add(weight_grad, {dy.transposed, dy.scale}, x);
    }
    add_bias_gradient(op);
  }

 private:
  static Tensor room_for(const Tensor& x, at::ScalarType type) {
    return at::empty(x.sizes(), x.options().dtype(type));
  }
  static Tensor new_scale(const Tensor& x) { return at::empty({}, x.options().dtype(at::kFloat)); }

  /// `x` in fp8 and column-major, which it already is if it has a `scale`.
  Fp8Matrix right_operand(const Tensor& x, const Tensor& scale) {
    if (scale.defined()) return {x, scale};
    const Tensor columns = room_for(x.t(), value_type_);
    const Quantise op = x.is_contiguous() ? Quantise{x, {}, columns, new_scale(x)}
                                          : Quantise{x.t(), columns, {}, new_scale(x)};
    inner_.quantise(op);
    return {columns.t(), op.scale};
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

bool can_accumulate_fp8_products([[maybe_unused]] at::Device device) {
#ifdef ACCELBENCH_HAS_SCALED_ADDMM
  return !device.is_cpu() && !at::Context::hasROCM();
#else
  return false;
#endif
}

std::unique_ptr<Ops> fp8_ops(Ops& inner, bool fnuz) { return std::make_unique<Fp8Ops>(inner, fnuz); }

}  // namespace accelbench
