#include "job/memory_plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "job/job_layout.hpp"

namespace accelbench {
namespace {

constexpr double kCpuRuntimeBytes = 130e6;
// Allowances, not measurements: the libraries' code and workspaces, and NCCL's or RCCL's buffers.
constexpr double kGpuLibraryBytes = 0.5 * 0x1p30;
constexpr double kGpuCollectivesBytes = 0x1p31;

double real(int64_t value) { return static_cast<double>(value); }

double gemm_temporaries(const Job& job, const LayerSpec& layer, bool on_gpu) {
  constexpr double kPackedOperandBytes = 30e6;
  const Execution& execution = job.execution;
  const bool is_fp8 = execution.precision == Precision::fp8;
  const ModelSpec& model = job.model.spec;
  const int64_t widest = std::max(2 * layer.mlp.intermediate_size, layer.attention.qkv_size());
  const double largest_weight = real(model.hidden_size * std::max(model.vocab_size, widest));
  const double largest_output =
      real(std::max(logit_chunk_tokens(job, on_gpu) * model.vocab_size, job.micro_batch_tokens() * widest));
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

double expert_temporaries(const Job& job, const MlpSpec& mlp, bool on_gpu) {
  const Execution& execution = job.execution;
  const double picks = real(job.micro_batch_tokens() * mlp.active_experts());
  const int64_t hidden = job.model.spec.hidden_size;
  const int64_t size = mlp.intermediate_size;
  const double plain = execution.kernels == Kernels::reference
                           ? 4 * 8 * (picks - real(job.micro_batch_tokens())) * real(size)
                           : 0;
  const bool may_group =
      execution.expert_gemms == ExpertGemms::grouped ||
      (on_gpu && execution.expert_gemms == ExpertGemms::automatic && execution.precision != Precision::fp32);
  if (!may_group) return plain;
  // The grouped GEMM makes each result anew, and the weights' gradients of all experts at once. The allocator
  // keeps a block for each of their two sizes.
  const double gradients = job.lora ? 0 : real(mlp.experts() * 3 * size) * real(hidden);
  return plain + real(compute_bytes(execution.precision)) * (picks * real(2 * size + 2 * hidden) + gradients);
}

/// Whether LibTorch's attention gets a window as a dense mask.
bool needs_mask(const Job& job, const AttentionSpec& attention, bool on_gpu) {
  const Execution& execution = job.execution;
  if (attention.window == 0 || attention.window >= job.seq_len) return false;
  if (!on_gpu) return execution.kernels == Kernels::reference;
  const bool may_flash =
      execution.attention == AttentionKernel::automatic || execution.attention == AttentionKernel::flash;
  return !may_flash || execution.precision == Precision::fp32 || !flash_takes_window(attention.head_dim);
}

double temporary_bytes(const Job& job, const LayerSpec& layer, bool on_gpu) {
  const ModelSpec& model = job.model.spec;
  const double tokens = real(job.micro_batch_tokens());
  double bytes = gemm_temporaries(job, layer, on_gpu);
  if (job.execution.kernels == Kernels::reference) {
    // Plain operators work on fp32 copies.
    bytes += 4 * std::max(2 * real(logit_chunk_tokens(job, on_gpu) * model.vocab_size),
                          6 * tokens * real(std::max(layer.mlp.intermediate_size, model.hidden_size)));
  }
  if (layer.mlp.mixture) bytes += expert_temporaries(job, layer.mlp, on_gpu);
  const double scores = real(job.seq_len) * real(job.seq_len);
  if (needs_mask(job, layer.attention, on_gpu))
    bytes += 3 * real(compute_bytes(job.execution.precision)) * scores;
  if (job.execution.attention == AttentionKernel::math) {
    // Each layer keeps its probabilities and its operands in fp32, and a backward pass makes three more sets.
    bytes += 4 *
             (scores * real(job.batch_size * layer.attention.heads) +
              3 * tokens * real(layer.attention.q_size())) *
             real(model.depth() + 3);
  }
  return bytes + 4 * 2 * tokens * real(layer.attention.qkv_size());  // attention's own sums
}

/// For each token, the inputs of a layer's GEMMs that its weight gradients need. In fp8 they are kept as fp8.
double kept_input_bytes(const Job& job, const LayerSpec& layer) {
  const bool is_fp8 = !job.lora && job.execution.precision == Precision::fp8;
  std::map<Role, int64_t> inputs;
  for (const Parameter& p : layer_parameters(job.model.spec, layer)) {
    // Attention keeps its own output, so only an fp8 copy of that takes room.
    const bool is_kept = job.lora ? p.is_adapted_by(*job.lora) : p.target.has_value();
    if (p.experts != nullptr && p.role == Role::gate_up) continue;  // they are dispatched again
    if (is_kept && (is_fp8 || p.role != Role::attention_out))
      inputs[p.role] = p.role == Role::down ? p.inputs * p.active_copies : p.inputs;
  }
  int64_t elements = 0;
  for (const auto& [role, size] : inputs) elements += size;
  return real(elements * (is_fp8 ? 1 : compute_bytes(job.execution.precision)));
}

void plan_weights(const Job& job, MemoryPlan& plan) {
  const JobLayout layout(job, Detail::sizes);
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

/// For each token, the outputs of each sublayer's first GEMMs, which are saved, and whose gradients need a
/// workspace.
int64_t projected_elements(const Job& job, const LayerSpec& layer) {
  const MlpSpec& mlp = layer.mlp;
  int64_t elements =
      layer.attention.qkv_size() * (layer.attention.qk_norm ? 2 : 1) +
      2 * (mlp.intermediate_size * mlp.active_experts() + (mlp.mixture ? mlp.mixture->shared_size : 0));
  if (!job.lora) return elements;
  for (const Parameter& p : layer_parameters(job.model.spec, layer))
    elements += p.is_adapted_by(*job.lora) ? job.lora->rank * p.active_copies : 0;
  return elements;
}

/// For each token, all that a layer saves but its input and those of its GEMMs.
double saved_bytes(const Job& job, const LayerSpec& layer, bool on_gpu) {
  const AttentionSpec& attention = layer.attention;
  // Only a GPU's attention may turn out faster with copies.
  const bool may_repeat =
      job.may_repeat_kv_heads() && (on_gpu || job.execution.kv_heads == KvHeads::repeated);
  const int64_t norms = layer.norms_outputs ? 3 : 1;
  const int64_t values = norms * job.model.spec.hidden_size + projected_elements(job, layer) +
                         attention.out_size() * (may_repeat ? 4 : 1);
  const int64_t routes = layer.mlp.mixture ? layer.mlp.experts() + 4 * layer.mlp.active_experts() : 0;
  return real(values * compute_bytes(job.execution.precision) + 4 * (attention.heads + norms + routes));
}

void plan_activations(const Job& job, bool on_gpu, MemoryPlan& plan) {
  const ModelSpec& model = job.model.spec;
  const double tokens = real(job.micro_batch_tokens());
  const double compute = real(compute_bytes(job.execution.precision));
  int64_t beside_experts = 0;
  std::set<bool> recomputed_kinds;
  for (int64_t index = 0; index < model.depth(); ++index) {
    const LayerSpec& layer = model.layers[index];
    const MlpSpec& mlp = layer.mlp;
    const int64_t dispatched = mlp.mixture ? 2 * mlp.active_experts() * model.hidden_size + mlp.experts() : 0;
    const int64_t shared =
        5 * model.hidden_size + projected_elements(job, layer) + layer.attention.out_size() + dispatched;
    plan.workspace =
        std::max(plan.workspace, tokens * compute * real(shared) + temporary_bytes(job, layer, on_gpu));
    if (!mlp.mixture && model.mixture()) beside_experts = 2 * mlp.intermediate_size;

    // Every layer keeps its input. Those that are recomputed share one set of the rest for each kind of MLP.
    plan.activations += tokens * (real(model.hidden_size) * compute + 4);
    if (index < job.recomputed_layers() && !recomputed_kinds.insert(mlp.mixture.has_value()).second) continue;
    plan.activations += tokens * saved_bytes(job, layer, on_gpu);
    if (index < job.layers_keeping_inputs()) plan.activations += tokens * kept_input_bytes(job, layer);
  }
  plan.workspace += tokens * compute * real(beside_experts);
  // The logits, the step's tokens with their indices, and the angles of each token's position.
  plan.workspace += real(logit_chunk_tokens(job, on_gpu) * model.vocab_size) * compute +
                    11 * sizeof(int64_t) * tokens * real(job.grad_accum) +
                    4 * tokens * real(model.typical_layer().attention.head_dim);
}

/// A GPU only gathers the parts that go to the host. A CPU also holds what is expected of an operation, which
/// is 16 bytes for each 512 elements of AdamW's four results and of the one that is being checked.
double audit_bytes(const Job& job, bool on_gpu) {
  constexpr double kGatheredBytes = 0x1p26;
  constexpr double kWorkingBytes = 7e6;
  if (on_gpu) return kGatheredBytes;
  const JobLayout layout(job, Detail::sizes);
  int64_t largest = 0;
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    if (!layout.groups[group].is_frozen) largest = std::max(largest, layout.shard_elements(group));
  }
  const int64_t queries = job.micro_batch_tokens() * job.model.spec.typical_layer().attention.qkv_size();
  return kWorkingBytes + std::max(real(largest) * 5 * 16 / 512, real(queries));
}

}  // namespace

double runtime_bytes(int64_t ranks, bool on_gpu) {
  return on_gpu ? kGpuContextBytes + kGpuLibraryBytes + (ranks > 1 ? kGpuCollectivesBytes : 0)
                : kCpuRuntimeBytes;
}

MemoryPlan plan_memory(const Job& job, bool on_gpu) {
  MemoryPlan plan{};
  plan_weights(job, plan);
  plan_activations(job, on_gpu, plan);
  plan.audit = job.execution.audit ? audit_bytes(job, on_gpu) : 0;
  plan.runtime = runtime_bytes(job.topology.ranks, on_gpu);
  return plan;
}

int64_t usable_gpu_bytes(const DeviceInfo& device, int64_t free_bytes,
                         const std::optional<Accelerator>& row) {
  const double whole = row ? row->memory_gib * 0x1p30 : real(device.total_memory_bytes);
  return static_cast<int64_t>(
      std::min({whole, real(device.total_memory_bytes), real(free_bytes) + kGpuContextBytes}));
}

}  // namespace accelbench
