#include "core/memory_plan.hpp"

#include <algorithm>

#include "core/job_layout.hpp"

namespace accelbench {
namespace {

constexpr double kCpuRuntimeBytes = 130e6;
// Allowances, not measurements: a GPU's context and library workspaces, and NCCL's or RCCL's buffers.
constexpr double kGpuRuntimeBytes = 0x1p30;
constexpr double kGpuCollectivesBytes = 0x1p31;

double real(int64_t value) { return static_cast<double>(value); }

double product_temporaries(const Job& job, bool on_gpu) {
  constexpr double kPackedOperandBytes = 30e6;
  const bool is_fp8 = job.execution.precision == Precision::fp8;
  const ModelConfig& model = job.model.config;
  const int64_t widest = std::max(2 * model.mlp_width, model.qkv_width());
  const double largest_weight = real(model.width * std::max(model.vocab, widest));
  if (job.execution.precision == Precision::fp32) return on_gpu ? 0 : kPackedOperandBytes;
  if (on_gpu) {
    // A weight's gradient may be made in bf16 before it is added to fp32. fp8 also makes a copy of the
    // weight.
    const bool is_added = !job.lora && (is_fp8 || job.execution.scattered_bytes() == 4);
    return largest_weight * ((is_added ? 2 : 0) + (is_fp8 ? 1 : 0));
  }
  if (job.execution.kernels == Kernels::fused && !is_fp8) return kPackedOperandBytes;
  // LibTorch may multiply fp32 copies.
  return 4 * largest_weight +
         2 * 4 * real(std::max(logit_chunk_tokens(job) * model.vocab, job.micro_batch_tokens() * widest));
}

double temporary_bytes(const Job& job, bool on_gpu) {
  const ModelConfig& model = job.model.config;
  const double tokens = real(job.micro_batch_tokens());
  const bool is_reference = job.execution.kernels == Kernels::reference;
  double bytes = product_temporaries(job, on_gpu);
  if (is_reference) {
    // Plain operators work on fp32 copies.
    bytes += 4 * std::max(2 * real(logit_chunk_tokens(job) * model.vocab),
                          6 * tokens * real(std::max(model.mlp_width, model.width)));
  }
  const double scores = real(job.seq_len) * real(job.seq_len);
  const bool has_window =
      std::ranges::any_of(model.windows, [&](int64_t window) { return window != 0 && window < job.seq_len; });
  // LibTorch's attention takes a window as a dense mask.
  if (has_window && (is_reference || on_gpu))
    bytes += 3 * real(compute_bytes(job.execution.precision)) * scores;
  if (job.execution.attention == AttentionKernel::math)
    bytes += 4 * scores * real(job.batch_size * model.heads * (model.layers + 2));
  return bytes + 4 * 2 * tokens * real(model.qkv_width());  // attention's own sums
}

void plan_weights(const Job& job, MemoryPlan& plan) {
  const JobLayout layout(job);
  const double state = real(state_bytes(job.execution.precision));
  const double compute = real(compute_bytes(job.execution.precision));
  const double copy = state != compute && layout.shards == 1 ? compute : 0;
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    const double elements = real(layout.shard_elements(group));
    if (layout.groups[group].is_frozen) {
      plan.weights += elements * compute;
      continue;
    }
    plan.weights += elements * (state + copy);
    plan.gradients += elements * state;
    plan.optimiser += elements * 2 * state;
  }
  for (const JobLayout::SlotElements& slot : layout.slot_elements())
    plan.gathered += real(slot.values) * compute + real(slot.gradients * job.execution.scattered_bytes());
}

void plan_activations(const Job& job, bool on_gpu, MemoryPlan& plan) {
  const ModelConfig& model = job.model.config;
  const double tokens = real(job.micro_batch_tokens());
  const double compute = real(compute_bytes(job.execution.precision));
  const int64_t mlp_width = model.mlp_width * std::max<int64_t>(model.active_experts, 1);
  const int64_t qkv_width = model.qkv_width() * (model.qk_norm ? 2 : 1);
  const int64_t low_rank = job.lora ? job.lora->rank * std::ssize(job.lora->targets) : 0;

  // On a GPU, attention may turn out faster with dense copies of Q and of the repeated K and V.
  const KvHeads layout = job.execution.kv_heads;
  const bool may_repeat =
      model.heads > model.kv_heads && (on_gpu ? layout != KvHeads::grouped : layout == KvHeads::repeated);
  const int64_t attention_width = model.query_width() * (may_repeat ? 4 : 1);

  // Every block keeps its input. Those that are recomputed share one set of the rest.
  const int64_t sets = model.layers - std::max<int64_t>(job.recomputed_layers() - 1, 0);
  const double set = real(model.width + qkv_width + attention_width + 2 * mlp_width + low_rank) * compute +
                     4 * real(model.heads + 1);
  plan.activations = tokens * (real(model.layers) * (real(model.width) * compute + 4) + real(sets) * set);

  const double shared = real(5 * model.width + qkv_width + model.query_width() + 2 * mlp_width + low_rank);
  const double logits = real(logit_chunk_tokens(job) * model.vocab);
  plan.workspace = (tokens * shared + logits) * compute +
                   7 * sizeof(int64_t) * tokens * real(job.grad_accum) + temporary_bytes(job, on_gpu);
}

}  // namespace

MemoryPlan plan_memory(const Job& job, bool on_gpu) {
  MemoryPlan plan{};
  plan_weights(job, plan);
  plan_activations(job, on_gpu, plan);
  plan.runtime = on_gpu ? kGpuRuntimeBytes + (job.ranks > 1 ? kGpuCollectivesBytes : 0) : kCpuRuntimeBytes;
  return plan;
}

}  // namespace accelbench
