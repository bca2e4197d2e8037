#include <ATen/ops/empty.h>

#include "engine/ops/backend_stack.hpp"

namespace accelbench {
namespace {

Tensor room_for(const Tensor& x, at::ScalarType type) {
  return at::empty(x.sizes(), x.options().dtype(type));
}
Tensor new_scale(const Tensor& x) { return at::empty({}, x.options().dtype(at::kFloat)); }

/// The head and the adapters stay in bf16.
bool takes_fp8(OpSite site) { return site.layer != kNoLayer && site.kind != SiteKind::adapter; }

class Fp8Backend final : public Backend {
 public:
  Fp8Backend(Backend& inner, Fp8Types types) : inner_(inner), types_(types) {}

  void run(Op& op) override {
    if (const auto* linear = std::get_if<Linear>(&op); linear && takes_fp8(linear->site))
      return forward(*linear);
    if (const auto* linear = std::get_if<LinearBackward>(&op); linear && takes_fp8(linear->site))
      return backward(*linear);
    inner_.run(op);
  }

 private:
  void forward(const Linear& op) {
    const Quantise x = inner_.call(Quantise{op.site, op.x, room_for(op.x, types_.values), op.x_transposed,
                                            op.x_scale.defined() ? op.x_scale : new_scale(op.x)});
    const auto [weight, scale] = column_major(op.site, op.weight.t(), op.weight_scale);
    // Activations bear rounded partial sums, and gradients are spared them.
    inner_.call(Fp8Gemm{op.site, x.plain, x.scale, weight, scale, op.y, /*accumulate=*/false, op.bias,
                        /*may_round_sums=*/true});
  }

  void backward(const LinearBackward& op) {
    const bool is_trained = op.weight_grad.defined();
    const OpSite of_dx = op.site.in(Direction::backward);
    const OpSite of_weight = op.site.in(Direction::weight_gradient);
    const Quantise dy = inner_.call(Quantise{of_dx, op.dy, room_for(op.dy, types_.gradients),
                                             is_trained ? room_for(op.dy.t(), types_.gradients) : Tensor(),
                                             new_scale(op.dy)});
    {  // The weight's copy is freed before that of x is made.
      const auto [weight, scale] = column_major(of_dx, op.weight, op.weight_scale);
      inner_.call(Fp8Gemm{of_dx, dy.plain, dy.scale, weight, scale, op.dx});
    }
    if (!is_trained) return;
    const auto [x, scale] = column_major(of_weight, op.x, op.x_scale);
    inner_.call(
        Fp8Gemm{of_weight, dy.transposed, dy.scale, x, scale, op.weight_grad, !op.overwrite_weight_grad});
    add_bias_gradient(op);
  }

  /// `x` in fp8 and its scale. It already is column-major fp8 if it comes with a `scale`.
  std::pair<Tensor, Tensor> column_major(OpSite site, const Tensor& x, const Tensor& scale) {
    if (scale.defined()) return {x, scale};
    const Tensor columns = room_for(x.t(), types_.values);
    const Quantise op = inner_.call(x.is_contiguous() ? Quantise{site, x, {}, columns, new_scale(x)}
                                                      : Quantise{site, x.t(), columns, {}, new_scale(x)});
    return {columns.t(), op.scale};
  }

  Backend& inner_;
  Fp8Types types_;
};

}  // namespace

std::unique_ptr<Backend> fp8_backend(Backend& inner, Fp8Types types) {
  return std::make_unique<Fp8Backend>(inner, types);
}

}  // namespace accelbench
