#include "engine/checks/kernel_check.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include "accelbench/error.hpp"
#include "engine/checks/attention_check.hpp"
#include "engine/checks/error_ratio.hpp"
#include "engine/failures.hpp"
#include "engine/ops/library_backend.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Odd sizes; heads of 128, which the vendors' fastest kernels need; and a window.
constexpr std::array<AttentionShape, 3> kAttentionShapes{
    {{2, 151, 6, 2, 48, 151}, {2, 256, 4, 2, 128, 256}, {1, 384, 4, 2, 128, 100}}};

/// Keeps each kernel's worst case. One that has failed is not called again, and costs no other its verdict.
void judge(std::vector<KernelVerdict>& verdicts, const std::string& kernel, const std::string& label,
           const std::function<double()>& error_of) {
  auto verdict = std::ranges::find(verdicts, kernel, &KernelVerdict::kernel);
  if (verdict == verdicts.end()) verdict = verdicts.insert(verdict, {kernel, label});
  if (!verdict->failure.empty()) return;
  try {
    const double error = translating_failures(error_of);
    if (error > verdict->error_ratio) *verdict = {kernel, label, error};
  } catch (const RunFailed& failure) {
    verdict->failure = failure.what();
  }
}

/// The worst of all that the operation writes.
double error_against_reference(Backend& fused, Op found) {
  for (const Operand& operand : operands_of(found)) {
    if (operand.access != Access::write) continue;
    // An element that a kernel leaves unwritten then shows. The 8-bit types get a byte that is rarely right.
    const Tensor& out = *operand.tensor;
    out.element_size() == 1 ? out.view(at::kByte).fill_(1) : out.fill_(NAN);
  }
  Op expected = copy_of(found);
  fused.run(found);
  reference_backend()->run(expected);
  const Operands results = operands_of(found);
  const Operands wanted = operands_of(expected);
  double worst = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].access == Access::read) continue;
    const Tensor& right = *wanted[i].tensor;
    worst = std::max(worst, error_ratio(*results[i].tensor, right, root_mean_square(right) * 5e-5));
  }
  return worst;
}

/// The reference takes its seeded weights from the CPU's kernel, so on a CPU only known values can fault
/// that.
double error_against_known_weights(Backend& fused, const at::TensorOptions& options) {
  // The sum of each weight times its position from 1, worked out in exact arithmetic. float64 does not round
  // it.
  constexpr double kKnownSum = -0x1.7b531b7a03bp+17;
  constexpr double kAllowed = 0x1p-28;  // less than the last bit of any weight
  constexpr int64_t kCount = 100'003;
  const Tensor weights =
      fused.call(FillWeights{{}, at::empty({kCount}, options), 7, int64_t{1} << 33, 0.02}).out;
  const Tensor sum = (at::arange(1, kCount + 1, options.dtype(at::kDouble)) * weights).sum();
  return ((sum - kKnownSum).abs() / kAllowed).nan_to_num(INFINITY).item<double>();
}

void check_shape(const Runtime& runtime, const CaseShape& shape, std::vector<KernelVerdict>& verdicts) {
  const auto fused = fused_backend({}, *runtime.kernels, runtime.device, {shape.hidden_size, shape.head_dim});
  const std::string label = fmt::format("{}, {} tokens, hidden size {}", c10::toString(shape.type),
                                        shape.tokens, shape.hidden_size);
  for_each_kernel_case(shape, runtime.device, [&](const std::string& kernel, const Op& op) {
    judge(verdicts, kernel, label, [&] { return error_against_reference(*fused, op); });
  });
  judge(verdicts, "fill_weights", fmt::format("{}, known values", c10::toString(shape.state_type)), [&] {
    return error_against_known_weights(*fused, at::device(runtime.device).dtype(shape.state_type));
  });
}

std::string label_of(const AttentionShape& shape, const std::string& how) {
  return fmt::format("{}, {} tokens, heads of {}{}", how, shape.seq_len, shape.head_dim,
                     shape.window < shape.seq_len ? fmt::format(", a window of {}", shape.window) : "");
}

/// Each back end, in each layout that it accepts.
void check_gpu_attention(at::Device device, const AttentionShape& shape,
                         std::vector<KernelVerdict>& verdicts) {
  const AttentionCheck check(shape, at::device(device).dtype(at::kBFloat16));
  for (const AttentionKernel back_end : kFusedBackEnds) {
    for (const bool repeats : {false, true}) {
      const AttentionVariant variant{back_end, repeats};
      std::string refusals;
      if (Sdpa::of(variant, check.operands()).back_end(check.operands(), refusals) != back_end) continue;
      judge(verdicts, fmt::format("attention ({})", name_of(back_end)),
            label_of(shape, name_of(variant.layout()) + " K/V heads"),
            [&] { return check.error_ratio(variant); });
    }
  }
}

void check_cpu_attention(AttentionRunner& tiled, const AttentionShape& shape,
                         std::vector<KernelVerdict>& verdicts) {
  const auto both_passes = [&](AttentionBackward& op) { tiled.forward_and_backward(op); };
  for (const at::ScalarType type : {at::kBFloat16, at::kFloat}) {
    judge(verdicts, "attention", label_of(shape, c10::toString(type)),
          [&] { return AttentionCheck(shape, at::dtype(type)).error_ratio(both_passes); });
  }
}

}  // namespace

std::vector<KernelVerdict> check_all_kernels(const Runtime& runtime) {
  std::vector<KernelVerdict> verdicts;
  const at::ScalarType e4m3 = runtime.fp8.values;
  const at::ScalarType e5m2 = runtime.fp8.gradients;
  for (const auto& [type, state_type] :
       {std::pair(at::kFloat, at::kFloat), {at::kBFloat16, at::kFloat}, {at::kBFloat16, at::kBFloat16}}) {
    check_shape(runtime, {37, 33, 65, 131, 3, 10, type, state_type, e4m3}, verdicts);
    check_shape(runtime, {130, 576, 1536, 4099, 12, 64, type, state_type, e5m2}, verdicts);
    check_shape(runtime, {16, 8192, 28672, 128256, 72, 128, type, state_type, e4m3}, verdicts);
  }
  for (const AttentionShape& shape : kAttentionShapes) {
    if (runtime.device.is_cpu()) {
      check_cpu_attention(*tiled_attention(*runtime.cpu_kernels), shape, verdicts);
    } else {
      check_gpu_attention(runtime.device, shape, verdicts);
    }
  }
  return verdicts;
}

void require_sound_kernels(const Runtime& runtime, const Job& job) {
  std::vector<KernelVerdict> verdicts;
  check_shape(runtime, case_shape(job, runtime, 19), verdicts);
  for (const KernelVerdict& verdict : verdicts) {
    if (verdict.passed()) continue;
    throw RunFailed(fmt::format(
        "the fused kernel {} {}. Run with --kernels reference, and report what `accelbench doctor` prints.",
        verdict.kernel, verdict.complaint()));
  }
}

}  // namespace accelbench
