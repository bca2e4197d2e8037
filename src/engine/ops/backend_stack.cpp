#include "engine/ops/backend_stack.hpp"

#include "bench/job_checks.hpp"
#include "engine/ops/expert_gemms.hpp"

namespace accelbench {
namespace {

BatchRules batch_rules(const Job& job, const Runtime& runtime, const AttentionRunner& attention) {
  // A GPU's GEMMs work in tiles anyway, and its libraries then meet fewer shapes.
  constexpr int64_t kGpuMultiple = 64;
  const bool is_fixed = job.execution.has_fixed_shapes() || is_tunable_op_on();
  const int64_t on_cpu = job.execution.precision == Precision::fp8 ? kFp8Multiple : 1;
  return {.pads = is_fixed || attention.wants_padding,
          .scores_only_targets = !is_fixed,
          .multiple = runtime.has_gpu_kernels() ? kGpuMultiple : on_cpu};
}

}  // namespace

BackendStack::BackendStack(const Job& job, const Runtime& runtime, int64_t rank, Ranks& ranks,
                           Warnings& warnings, const SampleRange& samples)
    : attention(choose_attention(job, runtime, ranks, warnings, samples)),
      rules(batch_rules(job, runtime, *attention)),
      expert_gemms(choose_expert_gemms(job, runtime, warnings)) {
  const Execution& wanted = job.execution;
  std::vector<int64_t> summed_widths{job.model.spec.hidden_size,
                                     job.model.spec.typical_layer().mlp.experts()};
  for (const LayerSpec& layer : job.model.spec.layers) summed_widths.push_back(layer.attention.head_dim);
  add(wanted.kernels == Kernels::reference
          ? reference_backend({Gemms(runtime.gemm_mode), attention})
          : fused_backend({Gemms(runtime.gemm_mode, runtime.cpu_kernels), attention}, *runtime.kernels,
                          runtime.device, summed_widths));
  if (wanted.fault != Fault::none) add(faulty_backend(outermost(), job, rank));
  // Inside fp8, where a GEMM's inputs are the 8-bit ones that it multiplies.
  if (wanted.audit) auditor = add(std::make_unique<Auditor>(outermost(), wanted.kernels));
  if (wanted.precision == Precision::fp8) add(fp8_backend(outermost(), runtime.fp8));
  if (wanted.profiled_until > 0)
    profiler = add(std::make_unique<Profiler>(outermost(), wanted, runtime.device));
  if (!wanted.fingerprint) return;
  const RowPlaces places(job, samples, rank, rules);
  sketcher = add(std::make_unique<Sketcher>(outermost(), runtime.device, places));
  isolator = add(std::make_unique<Isolator>(outermost(), runtime.device, places));
}

}  // namespace accelbench
