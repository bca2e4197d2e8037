#include "engine/checks/kernel_check.hpp"

#include "accelbench/error.hpp"
#include "engine/checks/error_ratio.hpp"
#include "engine/failures.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/fp8_ops.hpp"
#include "engine/ops/library_ops.hpp"
#include "engine/ops/ops_stack.hpp"
#include "engine/ops/sdpa.hpp"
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

void check_shape(const Runtime& runtime, const CaseShape& shape, bool with_fp8,
                 std::vector<KernelVerdict>& verdicts) {
  const SharedOps unused{Products(runtime.products), nullptr};
  const auto fused = fused_ops(unused, *runtime.kernels, runtime.device, {shape.width, shape.head_dim});
  const auto reference = reference_ops(unused);
  const std::string label =
      fmt::format("{}, {} tokens of width {}", c10::toString(shape.type), shape.tokens, shape.width);
  for (const KernelCase& kernel : kernel_cases(shape, runtime.device)) {
    if (kernel.name == "quantise" && !with_fp8) continue;
    judge(verdicts, kernel.name, label, [&] {
      const PreparedCall found = kernel.prepare();
      const PreparedCall expected = kernel.prepare();
      found.run(*fused);
      expected.run(*reference);
      double worst = 0;
      for (size_t i = 0; i < found.outputs.size(); ++i)
        worst = std::max(worst, error_ratio(found.outputs[i], expected.outputs[i],
                                            root_mean_square(expected.outputs[i]) * 5e-5));
      return worst;
    });
  }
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

}  // namespace

double attention_error(const Runtime& runtime, const Execution& execution, const AttentionShape& shape) {
  Job job{.model = find_model("tiny"),
          .seq_len = shape.seq_len,
          .batch_size = shape.batch,
          .execution = execution};
  for (LayerSpec& layer : job.model.spec.layers)
    layer.attention = {shape.heads, shape.kv_heads, shape.head_dim, shape.window};
  Ranks alone;
  Warnings unseen;
  const OpsStack stack(job, runtime, choose_attention(job, runtime, alone, unseen));
  return AttentionCheck(shape, at::device(runtime.device).dtype(compute_type(execution.precision)))
      .error_ratio([&](Attention& op, AttentionGradients& gradients) {
        stack.ops().attention(op);
        stack.ops().attention_backward(op, gradients);
      });
}

CaseShape case_shape(const Job& job, const Runtime& runtime, int64_t tokens) {
  const ModelSpec& model = job.model.spec;
  const Precision precision = job.execution.precision;
  return {tokens,
          model.hidden_size,
          model.typical_layer().mlp.intermediate_size,
          model.vocab_size,
          model.typical_layer().attention.heads + model.typical_layer().attention.kv_heads,
          model.typical_layer().attention.head_dim,
          compute_type(precision),
          state_type(precision),
          fp8_value_type(runtime.has_fnuz_fp8)};
}

std::vector<KernelVerdict> check_all_kernels(const Runtime& runtime) {
  std::vector<KernelVerdict> verdicts;
  const at::ScalarType e4m3 = fp8_value_type(runtime.has_fnuz_fp8);
  const at::ScalarType e5m2 = fp8_gradient_type(runtime.has_fnuz_fp8);
  for (const auto& [type, state_type] :
       {std::pair(at::kFloat, at::kFloat), {at::kBFloat16, at::kFloat}, {at::kBFloat16, at::kBFloat16}}) {
    check_shape(runtime, {37, 33, 65, 131, 3, 10, type, state_type, e4m3}, true, verdicts);
    check_shape(runtime, {130, 576, 1536, 4099, 12, 64, type, state_type, e5m2}, true, verdicts);
    check_shape(runtime, {16, 8192, 28672, 128256, 72, 128, type, state_type, e4m3}, true, verdicts);
  }
  for (const AttentionShape& shape : kAttentionShapes) {
    if (!runtime.device.is_cpu()) {
      check_gpu_attention(runtime.device, shape, verdicts);
      continue;
    }
    for (const Precision precision : {Precision::bf16, Precision::fp32}) {
      judge(verdicts, "attention", label_of(shape, name_of(precision)),
            [&] { return attention_error(runtime, {.precision = precision}, shape); });
    }
  }
  return verdicts;
}

void require_sound_kernels(const Runtime& runtime, const Job& job) {
  std::vector<KernelVerdict> verdicts;
  check_shape(runtime, case_shape(job, runtime, 19), job.execution.precision == Precision::fp8, verdicts);
  for (const KernelVerdict& verdict : verdicts) {
    if (verdict.passed()) continue;
    throw RunFailed(fmt::format(
        "the fused kernel {} {}. Run with --kernels reference, and report what `accelbench doctor` prints.",
        verdict.kernel, verdict.complaint()));
  }
}

}  // namespace accelbench
