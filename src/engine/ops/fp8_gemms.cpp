#include <ATen/Context.h>
#include <ATen/ops/_scaled_mm.h>
#include <ATen/ops/empty.h>
#if __has_include(<ATen/ops/_scaled_addmm.h>)
#include <ATen/ops/_scaled_addmm.h>
#define ACCELBENCH_HAS_SCALED_ADDMM
#endif

#include "engine/ops/gemms.hpp"
#include "job/job.hpp"

namespace accelbench {

void check_fp8_operands(const Tensor& a, const Tensor& b) {
  const auto is_e5m2 = [](const Tensor& x) {
    return x.scalar_type() == at::kFloat8_e5m2 || x.scalar_type() == at::kFloat8_e5m2fnuz;
  };
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2, "an fp8 GEMM needs two matrices");
  TORCH_CHECK(a.is_contiguous() && b.t().is_contiguous(),
              "an fp8 GEMM needs a row-major times a column-major matrix");
  TORCH_CHECK(b.size(0) % kFp8Multiple == 0 && b.size(1) % kFp8Multiple == 0,
              "an fp8 GEMM needs sizes divisible by 16, not ", b.sizes());
  TORCH_CHECK(!is_e5m2(a) || !is_e5m2(b), "an fp8 GEMM needs one operand in e4m3");
}

bool can_accumulate_fp8_gemms([[maybe_unused]] at::Device device) {
#ifdef ACCELBENCH_HAS_SCALED_ADDMM
  return !device.is_cpu() && !at::Context::hasROCM();
#else
  return false;
#endif
}

void multiply_fp8(const Fp8Gemm& op) {
  Tensor out = op.out;
  if (out.scalar_type() == at::kDouble) {
    Tensor exact = op.a.to(at::kDouble).mm(op.b.to(at::kDouble)) * op.a_scale * op.b_scale;
    if (op.bias.defined()) exact += op.bias;
    out.copy_(op.accumulate ? exact + out : exact);
    return;
  }
#ifdef ACCELBENCH_HAS_SCALED_ADDMM
  if (op.accumulate && can_accumulate_fp8_gemms(out.device())) {
    const std::array recipe{static_cast<int64_t>(at::blas::ScalingType::TensorWise)};
    at::_scaled_addmm_(out, op.a, op.b, {op.a_scale}, recipe, {}, {op.b_scale}, recipe, {});
    return;
  }
#endif
  check_fp8_operands(op.a, op.b);
  if (op.accumulate) out = at::empty(out.sizes(), out.options().dtype(at::kBFloat16));
  at::_scaled_mm_out(out, op.a, op.b, op.a_scale, op.b_scale,
                     op.bias.defined() ? std::optional(op.bias) : std::nullopt, std::nullopt,
                     out.scalar_type(), op.may_round_sums);
  if (op.accumulate) op.out.add_(out);
}

}  // namespace accelbench
