#include "engine/ops/ops_stack.hpp"

#include "accelbench/error.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/faulty_ops.hpp"
#include "engine/ops/fp8_ops.hpp"

namespace accelbench {

std::shared_ptr<AttentionRunner> choose_attention(const Job& job, const Runtime& runtime, Ranks& ranks,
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

OpsStack::OpsStack(const Job& job, const Runtime& runtime, std::shared_ptr<AttentionRunner> attention,
                   int64_t rank)
    : attention_(std::move(attention)) {
  const Execution& wanted = job.execution;
  const ModelSpec& model = job.model.spec;
  if (wanted.kernels == Kernels::reference) {
    layers_.push_back(reference_ops({Products(runtime.products), attention_}));
  } else {
    const Products products(runtime.products, runtime.cpu_kernels);
    layers_.push_back(fused_ops({products, attention_}, *runtime.kernels, runtime.device,
                                {model.hidden_size, model.typical_layer().attention.head_dim}));
  }
  if (wanted.precision == Precision::fp8) layers_.push_back(fp8_ops(ops(), runtime.has_fnuz_fp8));
  if (wanted.fault != Fault::none) layers_.push_back(faulty_ops(ops(), job, rank));
  if (wanted.profiled_until > 0) {
    auto profiler = std::make_unique<ProfilingOps>(ops(), job, runtime.device);
    profiler_ = profiler.get();
    layers_.push_back(std::move(profiler));
  }
  unwatched_ = &ops();
  if (!wanted.fingerprint) return;
  sketcher_ = std::make_unique<Sketcher>(ops(), runtime.device);
  layers_.push_back(fingerprint_ops(ops(), *sketcher_, rank * job.rank_batch() * job.seq_len));
}

}  // namespace accelbench
