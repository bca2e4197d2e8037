#include "job/resolve.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Calibrated on `tiny`, and inversely proportional to the hidden size beyond it. LoRA gets at least
/// MLPerf's.
double default_learning_rate(const Job& job) {
  constexpr double kTinyRate = 7e-4;
  constexpr double kTinyHiddenSize = 64;
  constexpr double kLoraRate = 4e-4;
  const double rate =
      kTinyRate * std::min(1.0, kTinyHiddenSize / static_cast<double>(job.model.spec.hidden_size));
  return job.lora ? std::max(rate, kLoraRate) : rate;
}

std::optional<Lora> resolve_lora(const JobRequest& request, const ModelSource& model) {
  if (!request.lora_rank && (request.lora_alpha || request.lora_targets))
    throw BadOption(request.lora_alpha ? "lora-alpha" : "lora-targets", "it needs --lora-rank");
  const int64_t rank = request.lora_rank.value_or(0);
  if (rank == 0) return std::nullopt;
  const double alpha = request.lora_alpha.value_or(2 * static_cast<double>(rank));
  // Only Transformers knows what modules a foreign model has.
  const auto& asked = request.lora_targets;
  if (model.foreign && asked && asked->size() < kNames<LoraTarget>.size()) return Lora{rank, alpha, *asked};
  return Lora{rank, alpha, lora_targets_in(model.spec, asked)};
}

void resolve_router(const JobRequest& request, ModelSource& model) {
  if (!model.spec.mixture() && (request.routing == Routing::balanced || request.aux_loss_weight)) {
    throw BadOption(request.aux_loss_weight ? "router-aux-loss-coef" : "routing",
                    model.label() + (model.foreign ? " is not a model of our engine" : " has no experts"));
  }
  for (LayerSpec& layer : model.spec.layers) {
    if (layer.mlp.mixture && request.aux_loss_weight)
      layer.mlp.mixture->aux_loss_weight = *request.aux_loss_weight;
  }
}

int64_t accumulation_for(int64_t global_batch, const JobRequest& request, const Job& job) {
  const int64_t at_once = job.batch_size * job.topology.ranks;
  const std::string on_ranks = job.topology.ranks > 1 ? fmt::format(" on {} ranks", job.topology.ranks) : "";
  if (global_batch % at_once != 0)
    throw BadOption("global-batch",
                    fmt::format("it must be a multiple of --batch-size{}, {}", on_ranks, at_once));
  if (request.grad_accum && global_batch != job.global_batch())
    throw BadOption("global-batch",
                    fmt::format("--batch-size and --grad-accum{} make {}", on_ranks, job.global_batch()));
  return global_batch / at_once;
}

}  // namespace

Job resolve(const JobRequest& request, int64_t ranks) {
  const bool is_gpu_slice = !request.model && request.defaults_to_gpu_slice;
  Job job{
      .model = find_model(request.model.value_or(is_gpu_slice ? "llama2-70b" : "tiny"), request.other_models),
      .data = request.data,
      .seq_len = request.seq_len,
      .batch_size = request.batch_size == kFitToMemory ? 1 : request.batch_size,
      .grad_accum = request.grad_accum.value_or(is_gpu_slice ? 8 : 1),
      .seed = request.seed,
      .total_steps = request.total_steps,
      .optimiser = request.optimiser,
      .execution = request.execution,
      .topology = {ranks},
      .order = request.order,
      .routing = request.routing};
  if (ModelSpec& model = job.model.spec;
      model.refusal.empty() && model.mixture() && job.execution.precision == Precision::fp8)
    model.refusal = "our engine trains no mixture of experts in fp8; use --precision bf16";
  if (!request.is_only_counted && !job.model.spec.refusal.empty()) throw BadInput(job.model.spec.refusal);
  if (!request.model_name.empty()) job.model.name = request.model_name;
  job.model.keep_layers(request.layers.value_or(is_gpu_slice ? 4 : job.model.full_layers));
  resolve_router(request, job.model);
  job.lora = resolve_lora(request, job.model);
  job.optimiser.lr = request.lr.value_or(default_learning_rate(job));
  if (request.global_batch) job.grad_accum = accumulation_for(*request.global_batch, request, job);

  int64_t& recompute = job.execution.recompute;
  if (recompute == kFitToMemory) recompute = 0;
  if (recompute != kAllLayers && recompute > job.model.full_layers) {
    throw BadOption("recompute", fmt::format("it must be none, auto, full, or a number of layers up to {}",
                                             job.model.full_layers));
  }
  return job;
}

Job resolve(const JobRequest& request, int64_t ranks, const Capacity& capacity) {
  Job job = resolve(request, ranks);
  const Parallel asked = request.execution.parallel;
  if (request.shard_size && (asked == Parallel::ddp || asked == Parallel::fsdp))
    throw BadOption("shard-size", "it goes only with --parallel hsdp or auto");
  // The memory plan knows only our own models, so `auto` takes ddp for another.
  const Capacity boundless{capacity.is_gpu, INFINITY, capacity.ranks_per_node};
  choose_strategy(job, job.model.foreign ? boundless : capacity, request.shard_size);
  if (job.execution.engine != Engine::native) return job;

  const bool wants_largest_batch = request.batch_size == kFitToMemory;
  const Capacity room = capacity.leaving(wants_largest_batch ? kSpareOfLargestBatch : kUsualSpare);
  if (wants_largest_batch) {
    const auto rank_batch = request.global_batch ? std::optional(job.rank_batch()) : std::nullopt;
    job.batch_size = largest_batch(job, room, rank_batch);
    if (rank_batch) job.grad_accum = *rank_batch / job.batch_size;
    log_info(fmt::format("--batch-size max is {}", job.batch_size));
  }
  if (request.execution.recompute == kFitToMemory) {
    job.execution.recompute = least_recomputation(job, room).value_or(kAllLayers);
    log_info("--recompute auto is " + job.recompute_name());
  }
  use_spare_memory(job, room);
  return job;
}

}  // namespace accelbench
