#include "engine/checks/kernel_check.hpp"

#include <ATen/ops/randn.h>

#include <cmath>
#include <limits>

#include "accelbench/error.hpp"
#include "core/text.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/fp8_ops.hpp"
#include "engine/ops/library_ops.hpp"
#include "engine/ops/ops_stack.hpp"
#include "engine/ops/sdpa.hpp"

namespace accelbench {
namespace {

/// Two right answers may round to neighbours, and their fp32 sums differ by a little of the typical value.
double error_ratio(const Tensor& found, const Tensor& expected, double sum_error) {
  const double spacing = found.element_size() == 1 ? 0x1p-2 : found.element_size() == 2 ? 0x1p-7 : 1e-5;
  const Tensor wanted = expected.to(at::kFloat);
  const Tensor allowed = wanted.abs() * spacing + wanted.square().mean().sqrt() * sum_error + 1e-30;
  const auto ratio = ((found.to(at::kFloat) - wanted).abs() / allowed).max().item<double>();
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

void record(std::vector<KernelVerdict>& verdicts, const KernelVerdict& found) {
  const auto known = std::ranges::find(verdicts, found.kernel, &KernelVerdict::kernel);
  if (known == verdicts.end()) {
    verdicts.push_back(found);
  } else if (found.error_ratio > known->error_ratio) {
    *known = found;
  }
}

void check_shape(const Runtime& runtime, const CaseShape& shape, bool with_fp8,
                 std::vector<KernelVerdict>& verdicts) {
  const SharedOps unused{Products(runtime.products), nullptr};
  const auto fused = fused_ops(unused, *runtime.kernels, runtime.device, {shape.width, shape.head_dim});
  const auto reference = reference_ops(unused);
  const std::string label = concat(shape.type, ", ", shape.tokens, " tokens of width ", shape.width);
  for (const KernelCase& kernel : kernel_cases(shape, runtime.device)) {
    if (kernel.name == "quantise" && !with_fp8) continue;
    const PreparedCall found = kernel.prepare();
    const PreparedCall expected = kernel.prepare();
    found.run(*fused);
    expected.run(*reference);
    for (size_t i = 0; i < found.outputs.size(); ++i)
      record(verdicts, {kernel.name, label, error_ratio(found.outputs[i], expected.outputs[i], 5e-5)});
  }
}

}  // namespace

KernelVerdict check_attention(const Runtime& runtime, const Execution& execution) {
  constexpr int64_t kLength = 151;
  Job job{.model = find_model("tiny"), .seq_len = kLength, .batch_size = 2, .execution = execution};
  ModelConfig& model = job.model.config;
  model.heads = 6;
  model.kv_heads = 2;
  model.head_dim = 48;
  const at::ScalarType type = compute_type(execution.precision);
  // Each has strides of its own, as V has in a model with Q/K norms.
  const auto random = [&](int64_t heads, int64_t gap = 0) {
    return at::randn({2, kLength, heads + gap, model.head_dim}, at::device(runtime.device).dtype(type))
        .narrow(2, 0, heads);
  };
  const auto wide = [](const Tensor& x) { return x.to(at::kCPU, at::kFloat, false, /*copy=*/true); };
  Attention ours{.q = random(6, 2), .k = random(2, 6), .v = random(2, 8), .window = kLength};
  Attention theirs{.q = wide(ours.q), .k = wide(ours.k), .v = wide(ours.v), .window = kLength};
  const AttentionGradients found{random(6).view({2 * kLength, -1}), random(6), random(2), random(2)};
  const AttentionGradients expected{wide(found.d_out), wide(found.dq), wide(found.dk), wide(found.dv)};

  Warnings unseen;
  const OpsStack stack(job, runtime, unseen);
  stack.ops().attention(ours);
  stack.ops().attention_backward(ours, found);
  Sdpa().forward(theirs);
  Sdpa::backward(theirs, expected);

  KernelVerdict verdict{"attention", concat(stack.attention().kernel_name(), ", ",
                                            stack.attention().kv_heads_name(), " heads, ", type)};
  // In bf16 the probabilities are rounded before they are summed.
  const double sum_error = type == at::kFloat ? 1e-4 : 0x1p-3;
  for (const auto& [a, b] : {std::pair(ours.out, theirs.out),
                             {found.dq, expected.dq},
                             {found.dk, expected.dk},
                             {found.dv, expected.dv}})
    verdict.error_ratio = std::max(verdict.error_ratio, error_ratio(a.cpu(), b, sum_error));
  return verdict;
}

CaseShape case_shape(const Job& job, const Runtime& runtime, int64_t tokens) {
  const ModelConfig& model = job.model.config;
  const Precision precision = job.execution.precision;
  return {tokens,
          model.width,
          model.mlp_width,
          model.vocab,
          model.heads + model.kv_heads,
          model.head_dim,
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
  const bool is_cpu = runtime.cpu_kernels != nullptr;
  record(verdicts, check_attention(runtime, {.kv_heads = KvHeads::grouped}));
  record(verdicts, check_attention(runtime, is_cpu ? Execution{.precision = Precision::fp32}
                                                   : Execution{.kv_heads = KvHeads::repeated}));
  return verdicts;
}

void require_sound_kernels(const Runtime& runtime, const Job& job) {
  const char* remedy = ". Run with --kernels reference, and report what `accelbench doctor` prints.";
  std::vector<KernelVerdict> verdicts;
  try {
    check_shape(runtime, case_shape(job, runtime, 19), job.execution.precision == Precision::fp8, verdicts);
  } catch (const std::runtime_error& failed_launch) {
    throw RunFailed(concat(failed_launch.what(), remedy));
  }
  for (const KernelVerdict& verdict : verdicts) {
    if (!verdict.passed())
      throw RunFailed(concat("the fused kernel ", verdict.kernel, " gives wrong results on this device (",
                             verdict.worst_case, ")", remedy));
  }
}

}  // namespace accelbench
