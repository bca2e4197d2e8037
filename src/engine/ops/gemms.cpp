#include "engine/ops/gemms.hpp"

#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>

#include "engine/ops/expert_gemms.hpp"
#include "engine/ops/kernel_operands.hpp"

namespace accelbench {
namespace {

kernels::MatrixView view_of(const Tensor& matrix) {
  const bool is_transposed = matrix.stride(1) != 1 && matrix.size(1) > 1;
  TORCH_CHECK(!is_transposed || matrix.stride(0) == 1 || matrix.size(0) == 1,
              "a GEMM got a matrix with gaps both ways");
  return {matrix.data_ptr(), matrix.stride(is_transposed ? 1 : 0), is_transposed};
}

}  // namespace

bool can_accumulate_gemms(at::Device device) {
  // 256.25 + 256 has no bf16 form, so the total is right only if it was never rounded.
  constexpr double kStart = 256.25;
  constexpr int64_t kSize = 256;
  const Tensor ones = at::ones({kSize, kSize}, at::device(device).dtype(at::kBFloat16));
  Tensor total = ones.to(at::kFloat) * kStart;
  try {
    at::addmm_out(total, total, ones.t(), ones, at::kFloat);
  } catch (const c10::Error&) {
    return false;
  }
  return total.eq(kStart + kSize).all().item<bool>();
}

Tensor Gemms::buffer_like(Buffer buffer, const Tensor& shape, at::ScalarType type) {
  Tensor& storage = buffers_[buffer];
  const auto bytes = static_cast<int64_t>(shape.numel() * c10::elementSize(type));
  if (!storage.defined() || storage.numel() < bytes) {
    storage.reset();
    storage = at::empty({bytes}, shape.options().dtype(at::kByte));
  }
  return storage.narrow(0, 0, bytes).view(type).view(shape.sizes());
}

Tensor Gemms::widen(Buffer buffer, const Tensor& operand) {
  return widens(operand) ? buffer_like(buffer, operand, at::kFloat).copy_(operand) : operand;
}

void Gemms::multiply(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& bias, bool adds) {
  if (mode_ == GemmMode::own) {
    return cpu_kernels_->gemm({dtype_of(a), dtype_of(out), a.size(0), b.size(1), a.size(1), view_of(a),
                               view_of(b), dense(bias), rows_of(out), adds});
  }
  Tensor result = widens(out) ? buffer_like(kResult, out, at::kFloat) : out;
  if (adds) {
    (widens(out) ? result.copy_(out) : result).addmm_(a, b);
  } else if (bias.defined()) {
    at::addmm_out(result, bias.to(a.scalar_type()), a, b);
  } else {
    at::mm_out(result, a, b);
  }
  if (widens(out)) out.copy_(result);
}

void Gemms::weight_gradient(Tensor total, const Tensor& a, const Tensor& b, bool adds) {
  const int beta = adds ? 1 : 0;
  if (mode_ == GemmMode::own) {
    multiply(total, a, b, {}, adds);
  } else if (total.scalar_type() == a.scalar_type()) {
    total.addmm_(a, b, beta);
  } else if (mode_ == GemmMode::accumulated) {
    at::addmm_out(total, total, a, b, at::kFloat, beta);
  } else {
    // A CPU loses nothing by going in parts, which keeps the buffer small.
    const int64_t rows =
        total.is_cpu() ? std::max<int64_t>((int64_t{1} << 24) / total.size(1), 1) : total.size(0);
    for (int64_t row = 0; row < total.size(0); row += rows)
      store_rounded(total.slice(0, row, row + rows), a.slice(0, row, row + rows), b, adds);
  }
}

void Gemms::store_rounded(const Tensor& total, const Tensor& a, const Tensor& b, bool adds) {
  Tensor product = buffer_like(kResult, total, a.scalar_type());
  at::mm_out(product, a, b);
  if (!adds) {
    total.copy_(product);
  } else if (cpu_kernels_ != nullptr && product.scalar_type() == at::kBFloat16) {
    // On a CPU, ATen would first make an fp32 copy.
    cpu_kernels_->add_bf16(total.numel(), product.data_ptr(), total.data_ptr<float>());
  } else {
    total.add_(product);
  }
}

void Gemms::forward(Linear& op) {
  if (op.experts && op.experts.host_ends.empty()) return multiply_grouped(op);
  for (const Linear& part : for_each_expert(op)) {
    if (part.x.size(0) > 0)
      multiply(part.y, widen(kLeft, part.x), widen(kRight, part.weight).t(), part.bias, part.accumulate);
  }
}

void Gemms::backward(LinearBackward& op) {
  if (op.experts && op.experts.host_ends.empty()) return multiply_grouped(op);
  for (const LinearBackward& part : for_each_expert(op)) {
    if (part.dy.size(0) == 0) {
      if (part.weight_grad.defined() && part.overwrite_weight_grad) part.weight_grad.zero_();
      continue;
    }
    const Tensor dy = widen(kLeft, part.dy);
    if (part.weight_grad.defined())
      weight_gradient(part.weight_grad, dy.t(), widen(kRight, part.x), !part.overwrite_weight_grad);
    multiply(part.dx, dy, widen(kRight, part.weight), {}, part.accumulate_dx);
  }
  add_bias_gradient(op);
}

void add_bias_gradient(const LinearBackward& op) {
  if (op.bias_grad.defined()) op.bias_grad.add_(op.dy.sum(0, false, sum_type(op.dy)));
}

}  // namespace accelbench
