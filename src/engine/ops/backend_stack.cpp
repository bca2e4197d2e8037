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
  if (wanted.precision == Precision::fp8) add(fp8_backend(outermost(), runtime.fp8));
  if (wanted.fault != Fault::none) add(faulty_backend(outermost(), job, rank));
  if (wanted.profiled_until > 0)
    profiler = add(std::make_unique<Profiler>(outermost(), wanted, runtime.device));
  if (wanted.fingerprint)
    sketcher =
        add(std::make_unique<Sketcher>(outermost(), runtime.device, rank * job.rank_batch() * job.seq_len));
}

}  // namespace accelbench
