#include "engine/ops/backend_stack.hpp"

namespace accelbench {

BackendStack::BackendStack(const Job& job, const Runtime& runtime, int64_t rank, Ranks& ranks,
                           Warnings& warnings)
    : attention(choose_attention(job, runtime, ranks, warnings)) {
  const Execution& wanted = job.execution;
  std::vector<int64_t> norm_sizes{job.model.spec.hidden_size};
  for (const LayerSpec& layer : job.model.spec.layers) norm_sizes.push_back(layer.attention.head_dim);
  add(wanted.kernels == Kernels::reference
          ? reference_backend({Gemms(runtime.gemm_mode), attention})
          : fused_backend({Gemms(runtime.gemm_mode, runtime.cpu_kernels), attention}, *runtime.kernels,
                          runtime.device, norm_sizes));
  if (wanted.fault != Fault::none) add(faulty_backend(outermost(), job, rank));
  // Inside fp8, where a GEMM's inputs are the 8-bit ones that it multiplies.
  if (wanted.audit) auditor = add(std::make_unique<Auditor>(outermost(), wanted.kernels));
  if (wanted.precision == Precision::fp8) add(fp8_backend(outermost(), runtime.fp8));
  if (wanted.profiled_until > 0)
    profiler = add(std::make_unique<Profiler>(outermost(), wanted, runtime.device));
  if (!wanted.fingerprint) return;
  const int64_t first_token = rank * job.rank_batch() * job.seq_len;
  sketcher = add(std::make_unique<Sketcher>(outermost(), runtime.device, first_token));
  isolator = add(std::make_unique<Isolator>(outermost(), job, runtime.device, first_token));
}

}  // namespace accelbench
