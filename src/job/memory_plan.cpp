#include "job/memory_plan.hpp"

#include <algorithm>

#include "job/job_layout.hpp"

namespace accelbench {
namespace {

constexpr double kCpuRuntimeBytes = 130e6;
// Allowances, not measurements: the libraries' code and workspaces, and NCCL's or RCCL's buffers.
constexpr double kGpuLibraryBytes = 0.5 * 0x1p30;
constexpr double kGpuCollectivesBytes = 0x1p31;

double real(int64_t value) { return static_cast<double>(value); }

double product_temporaries(const Job& job, bool on_gpu) {
  constexpr double kPackedOperandBytes = 30e6;
  const Execution& execution = job.execution;
  const bool is_fp8 = execution.precision == Precision::fp8;
  const ModelConfig& model = job.model.config;
  const int64_t widest = std::max(2 * model.mlp_width, model.qkv_width());
  const double largest_weight = real(model.width * std::max(model.vocab, widest));
  const double largest_output =
      real(std::max(logit_chunk_tokens(job, on_gpu) * model.vocab, job.micro_batch_tokens() * widest));
  if (on_gpu) {
    const double compute = real(compute_bytes(execution.precision));
    // TunableOp runs each candidate on copies of the operands.
    const double tuning = execution.tune ? 2 * compute * (largest_weight + largest_output) : 0;
    if (execution.precision == Precision::fp32) return tuning;
    // A weight's gradient may be made in bf16 before it is added. fp8 also makes copies of its operands.
    const bool is_added = is_fp8 || (!job.lora && execution.scattered_bytes() == 4);
    return tuning + (is_added ? 2 * largest_weight : 0) + (is_fp8 ? largest_weight + 2 * largest_output : 0);
  }
  if (execution.precision == Precision::fp32 || (execution.kernels == Kernels::fused && !is_fp8))
    return kPackedOperandBytes;
  // LibTorch may multiply fp32 copies.
  return 4 * largest_weight + 2 * 4 * largest_output;
}

/// Whether LibTorch's attention gets a window as a dense mask.
bool needs_mask(const Job& job, bool on_gpu) {
  const Execution& execution = job.execution;
  const auto hides_keys = [&](int64_t window) { return window != 0 && window < job.seq_len; };
  if (std::ranges::none_of(job.model.config.windows, hides_keys)) return false;
  if (!on_gpu) return execution.kernels == Kernels::reference;
  const bool may_flash =
      execution.attention == AttentionKernel::automatic || execution.attention == AttentionKernel::flash;
  return !may_flash || execution.precision == Precision::fp32 ||
         !flash_takes_window(job.model.config.head_dim);
}

double temporary_bytes(const Job& job, bool on_gpu) {
  const ModelConfig& model = job.model.config;
  const double tokens = real(job.micro_batch_tokens());
  double bytes = product_temporaries(job, on_gpu);
  if (job.execution.kernels == Kernels::reference) {
    // Plain operators work on fp32 copies.
    bytes += 4 * std::max(2 * real(logit_chunk_tokens(job, on_gpu) * model.vocab),
                          6 * tokens * real(std::max(model.mlp_width, model.width)));
  }
  const double scores = real(job.seq_len) * real(job.seq_len);
  if (needs_mask(job, on_gpu)) bytes += 3 * real(compute_bytes(job.execution.precision)) * scores;
  if (job.execution.attention == AttentionKernel::math) {
    // Each layer keeps its probabilities and its operands in fp32, and a backward pass makes three more sets.
    bytes += 4 * (scores * real(job.batch_size * model.heads) + 3 * tokens * real(model.query_width())) *
             real(model.layers + 3);
  }
  return bytes + 4 * 2 * tokens * real(model.qkv_width());  // attention's own sums
}

/// For each token, of the inputs that a block's weight gradients need. In fp8 they are kept as fp8.
double kept_input_bytes(const Job& job) {
  const ModelConfig& model = job.model.config;
  const int64_t mlp_width = model.mlp_width * std::max<int64_t>(model.active_experts, 1);
  if (!job.lora && job.execution.precision == Precision::fp8)
    return real(2 * model.width + model.query_width() + mlp_width);
  const auto is_trained = [&](Role role) {
    return !job.lora || std::ranges::any_of(job.lora->targets, [&](LoraTarget target) {
      return projection_shape(model, target).role == role;
    });
  };
  const int64_t width = (is_trained(Role::qkv) ? model.width : 0) +
                        (is_trained(Role::gate_up) ? model.width : 0) +
                        (is_trained(Role::down) ? mlp_width : 0);
  return real(width * compute_bytes(job.execution.precision));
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

  // Only a GPU's attention may turn out faster with copies.
  const bool may_repeat =
      job.may_repeat_kv_heads() && (on_gpu || job.execution.kv_heads == KvHeads::repeated);
  const int64_t attention_width = model.query_width() * (may_repeat ? 4 : 1);

  // Every block keeps its input. Those that are recomputed share one set of the rest.
  const auto sets_of = [&](int64_t layers) {
    return real(std::max<int64_t>(layers - std::max<int64_t>(job.recomputed_layers() - 1, 0), 0));
  };
  const double set = real(model.width + qkv_width + attention_width + 2 * mlp_width + low_rank) * compute +
                     4 * real(model.heads + 1);
  plan.activations =
      tokens * (real(model.layers) * (real(model.width) * compute + 4) + sets_of(model.layers) * set +
                sets_of(job.layers_keeping_inputs()) * kept_input_bytes(job));

  const double shared = real(5 * model.width + qkv_width + model.query_width() + 2 * mlp_width + low_rank);
  const double logits = real(logit_chunk_tokens(job, on_gpu) * model.vocab);
  plan.workspace = (tokens * shared + logits) * compute +
                   7 * sizeof(int64_t) * tokens * real(job.grad_accum) + temporary_bytes(job, on_gpu);
}

}  // namespace

MemoryPlan plan_memory(const Job& job, bool on_gpu) {
  MemoryPlan plan{};
  plan_weights(job, plan);
  plan_activations(job, on_gpu, plan);
  plan.runtime = on_gpu ? kGpuContextBytes + kGpuLibraryBytes + (job.ranks > 1 ? kGpuCollectivesBytes : 0)
                        : kCpuRuntimeBytes;
  return plan;
}

int64_t usable_gpu_bytes(const DeviceInfo& device, int64_t free_bytes,
                         const std::optional<Accelerator>& row) {
  const double whole = row ? row->memory_gib * 0x1p30 : real(device.total_memory_bytes);
  return static_cast<int64_t>(
      std::min({whole, real(device.total_memory_bytes), real(free_bytes) + kGpuContextBytes}));
}

}  // namespace accelbench
