#include "engine/ops/backend_stack.hpp"

#include "accelbench/error.hpp"
#include "engine/model/parameters.hpp"

namespace accelbench {
namespace {

/// Ours on a CPU, unless the job asks for LibTorch's.
std::unique_ptr<AttentionRunner> choose_attention(const Job& job, const Runtime& runtime, Ranks& ranks,
                                                  Warnings& warnings) {
  const Execution& wanted = job.execution;
  const bool can_tile = runtime.cpu_kernels != nullptr && wanted.kv_heads != KvHeads::repeated;
  const bool prefers_tiles =
      wanted.attention == AttentionKernel::automatic && wanted.kernels == Kernels::fused;
  if (can_tile && (prefers_tiles || wanted.attention == AttentionKernel::tiled))
    return tiled_attention(*runtime.cpu_kernels);
  if (wanted.attention == AttentionKernel::tiled)
    throw BadInput("--attention tiled runs only on a CPU, with grouped K/V heads");
  return library_attention(job, at::device(runtime.device).dtype(compute_type(wanted.precision)), ranks,
                           warnings);
}

}  // namespace

BackendStack::BackendStack(const Job& job, const Runtime& runtime, int64_t rank, Ranks& ranks,
                           Warnings& warnings)
    : attention(choose_attention(job, runtime, ranks, warnings)) {
  const Execution& wanted = job.execution;
  std::vector<int64_t> norm_sizes{job.model.spec.hidden_size};
  for (const LayerSpec& layer : job.model.spec.layers) norm_sizes.push_back(layer.attention.head_dim);
  layers_.push_back(wanted.kernels == Kernels::reference
                        ? reference_backend({Gemms(runtime.gemm_mode), attention})
                        : fused_backend({Gemms(runtime.gemm_mode, runtime.cpu_kernels), attention},
                                        *runtime.kernels, runtime.device, norm_sizes));
  if (wanted.precision == Precision::fp8) layers_.push_back(fp8_backend(outermost(), runtime.fp8));
  if (wanted.fault != Fault::none) layers_.push_back(faulty_backend(outermost(), job, rank));
  if (wanted.profiled_until > 0) {
    auto made = std::make_unique<Profiler>(outermost(), wanted.first_profiled_step, wanted.profiled_until,
                                           runtime.device);
    profiler = made.get();
    layers_.push_back(std::move(made));
  }
  if (!wanted.fingerprint) return;
  sketcher.emplace(*layers_.front(), runtime.device);
  layers_.push_back(fingerprint_backend(outermost(), *sketcher, rank * job.rank_batch() * job.seq_len));
}

}  // namespace accelbench
