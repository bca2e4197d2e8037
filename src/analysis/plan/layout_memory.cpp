#include "analysis/plan/layout_memory.hpp"

namespace accelbench {
namespace {

void add_model_state(const PlannedJob& planned, const PipelineStage& stage, bool of_experts,
                     MemoryPlan& plan) {
  const Execution& execution = planned.job.execution;
  const WeightCounts& counts = stage.weights.of(of_experts);
  const auto state = static_cast<double>(state_bytes(execution.precision));
  const auto compute = static_cast<double>(compute_bytes(execution.precision));
  const auto scattered = static_cast<double>(execution.scattered_bytes());
  const auto shards = static_cast<double>(planned.shards(of_experts));
  const double updated =
      counts.trained /
      (planned.layout.distributed_optimiser ? static_cast<double>(planned.copies(of_experts)) : shards);
  plan.optimiser += 2 * updated * (planned.layout.adam_8bit ? k8BitMomentBytes : state);
  if (shards == 1) {
    plan.weights += counts.working_bytes(planned) + (state == compute ? 0 : updated * state);
    plan.gradients += counts.trained * scattered;
    return;
  }
  // FSDP makes the working copy as it gathers, and holds two units whole.
  plan.weights += (counts.working_bytes(planned) + counts.trained * (state - compute)) / shards;
  plan.gradients += updated * state;
  const WeightCounts& unit = stage.largest_unit.of(of_experts);
  plan.gathered += 2 * (unit.working_bytes(planned) + unit.trained * scattered);
}

/// PyTorch's DTensor leaves the whole gradient of a split embedding on every rank, unless FSDP or a tied head
/// splits it again. Megatron, for which the distributed optimiser stands, does not.
double unsplit_gradient_bytes(const PlannedJob& planned) {
  const auto& [job, layout] = planned;
  const ModelSpec& model = job.model.spec;
  const bool meets_head = model.tied_embeddings && layout.pipeline == 1;
  if (job.lora || meets_head || layout.distributed_optimiser || planned.shards(false) > 1) return 0;
  const int64_t others_rows = model.vocab_size - (model.vocab_size + layout.tensor - 1) / layout.tensor;
  return static_cast<double>(others_rows * model.hidden_size * job.execution.scattered_bytes());
}

/// The micro-batches whose activations a rank holds before its first backward pass under 1F1B.
double batches_in_flight(const PlannedJob& planned, int64_t rank) {
  const int64_t ranks = planned.layout.pipeline;
  const int64_t chunks = planned.layout.virtual_stages;
  const int64_t ahead = chunks == 1 ? ranks - rank : 2 * (ranks - rank - 1) + (chunks - 1) * ranks + 1;
  return static_cast<double>(std::min(ahead, planned.job.grad_accum * chunks)) / static_cast<double>(chunks);
}

void add_activations(const PlannedJob& planned, const PipelineStage& stage, int64_t rank, MemoryPlan& plan) {
  const auto& [job, layout] = planned;
  const ModelSpec& model = job.model.spec;
  const auto compute = static_cast<double>(compute_bytes(job.execution.precision));
  const double residual = static_cast<double>(model.hidden_size) * compute;
  const double tokens = planned.rank_tokens();
  const double recomputed = planned.recomputed_share();
  plan.activations = batches_in_flight(planned, rank) * tokens *
                     ((1 - recomputed) * stage.saved_bytes + recomputed * stage.layers * residual);
  // One layer's gradients, its activations made again, its gathered input, and one dequantised matrix.
  plan.workspace = tokens * stage.largest_saved_bytes * (recomputed > 0 ? 2 : 1) +
                   2 * tokens * static_cast<double>(layout.tensor) * residual +
                   stage.largest_quantised * compute;
  // The logits, and their fp32 copy for the loss.
  if (rank + 1 == layout.pipeline)
    plan.workspace += tokens * static_cast<double>(model.vocab_size) * (compute + 4);
}

bool layout_fits(const PlannedJob& planned, const PipelineStages& stages, const Capacity& capacity) {
  return peak_memory(planned, stages, capacity.is_gpu).total() <= capacity.bytes;
}

}  // namespace

std::vector<MemoryPlan> stage_memory(const PlannedJob& planned, const PipelineStages& stages, bool on_gpu) {
  if (planned.layout.is_plain()) return {plan_memory(planned.job, on_gpu)};
  std::vector<MemoryPlan> plans(stages.size());
  for (int64_t rank = 0; rank < std::ssize(stages); ++rank) {
    for (const bool of_experts : {false, true})
      add_model_state(planned, stages[rank], of_experts, plans[rank]);
    add_activations(planned, stages[rank], rank, plans[rank]);
    plans[rank].runtime = runtime_bytes(planned.devices(), on_gpu);
  }
  plans.front().gradients += unsplit_gradient_bytes(planned);
  return plans;
}

MemoryPlan peak_memory(const PlannedJob& planned, const PipelineStages& stages, bool on_gpu) {
  return std::ranges::max(stage_memory(planned, stages, on_gpu), {}, &MemoryPlan::total);
}

void recompute_to_fit(PlannedJob& planned, const PipelineStages& stages, const Capacity& capacity) {
  const Capacity room = capacity.leaving(kUsualSpare);
  int64_t& recompute = planned.job.execution.recompute;
  const int64_t depth = planned.job.model.spec.depth();
  const auto is_too_few = [&](int64_t layers) {
    recompute = std::min(layers, depth);
    return !layout_fits(planned, stages, room);
  };
  if (!is_too_few(0) || is_too_few(depth)) return;
  // Each stage recomputes as many.
  const int64_t ranks = planned.layout.pipeline;
  const int64_t too_few = largest_that(depth / ranks, [&](int64_t each) { return is_too_few(each * ranks); });
  recompute = std::min((too_few + 1) * ranks, depth);
}

void shard_to_fit(PlannedJob& planned, const PipelineStages& stages, const Capacity& capacity) {
  Job& job = planned.job;
  if (job.execution.parallel != Parallel::automatic || planned.copies(false) == 1) return;
  job.execution.parallel = Parallel::ddp;
  if (planned.layout.distributed_optimiser || layout_fits(planned, stages, capacity)) return;
  planned.layout.distributed_optimiser = true;
  if (layout_fits(planned, stages, capacity)) return;
  planned.layout.distributed_optimiser = false;
  job.execution.parallel = Parallel::fsdp;
  job.topology.shard_size = job.topology.ranks;
}

}  // namespace accelbench
