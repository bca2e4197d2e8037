#include "analysis/plan/step_time.hpp"

#include "job/flops.hpp"
#include "job/parameters.hpp"

namespace accelbench {
namespace {

/// The seconds of each member of a StageTraffic.
struct TrafficSeconds {
  double gather, scatter, reduce, refresh, tensor, expert, context, pipeline;
};

TrafficSeconds traffic_seconds(const PlannedJob& planned, const PipelineStage& stage, const Fabric& fabric) {
  const StageTraffic t = traffic_of(planned, stage);
  const auto one = [&](const Transfer& transfer) { return fabric.seconds(transfer, planned.devices()); };
  const auto both = [&](const StageTraffic::Pair& pair) { return one(pair[0]) + one(pair[1]); };
  return {both(t.gather), both(t.scatter), both(t.reduce), both(t.refresh),
          one(t.tensor),  one(t.expert),   one(t.context), one(t.pipeline)};
}

WorkSeconds work_of(const PlannedJob& planned, const Pace& pace) {
  const Job& job = planned.job;
  const double again = planned.layout.is_plain() ? recomputed_forwards(job, job.recomputed_layers())
                                                 : static_cast<double>(job.recomputed_layers());
  const double scale = static_cast<double>(job.batch_size) / static_cast<double>(pace.batch_size);
  return {pace.work.data * scale, pace.work.forward * scale,
          (pace.work.backward + again * pace.layer_forward) * scale, pace.work.optimiser};
}

/// If every stage were as slow as this one. Its bubble is left as all the time without transfers.
StepTime time_stage(const PlannedJob& planned, const PipelineStage& stage, const WorkSeconds& work,
                    const TrafficSeconds& comm) {
  const ParallelLayout& layout = planned.layout;
  const auto split = static_cast<double>(layout.tensor * layout.context);
  const double computing = (work.forward + work.backward) * stage.share / split;
  const double again = planned.recomputed_share();
  // The next GEMM waits for these, but a ring of keys and values runs behind attention.
  const double blocking = comm.tensor + comm.expert;
  const double late = std::max(comm.context - work.forward * stage.attention_share / split, 0.0);
  const double forward = std::max(work.forward * stage.share / split + blocking + late, comm.gather);
  const double backward =
      std::max(work.backward * stage.share / split + (1 + again) * blocking + (2 + again) * late,
               comm.gather + comm.scatter);

  // The pipeline fills and drains one virtual stage at a time.
  const double filling =
      static_cast<double>(layout.pipeline - 1) / static_cast<double>(layout.virtual_stages);
  const double slots = static_cast<double>(planned.job.grad_accum) + filling;
  const double overlapped = slots * std::max(forward + backward, 2 * comm.pipeline) +
                            filling * 2 * comm.pipeline + std::max(comm.reduce - backward, 0.0) +
                            std::max(comm.refresh - forward, 0.0) +
                            (comm.gather + comm.scatter + comm.reduce + comm.refresh) / stage.layers;
  const double serial = slots * (computing + (2 + again) * blocking + (3 + again) * comm.context +
                                 2 * comm.gather + comm.scatter + 2 * comm.pipeline) +
                        comm.reduce + comm.refresh;
  return {std::min(overlapped, serial), serial, 0, slots * computing};
}

}  // namespace

Pace pace_at(const Job& job, double flops_per_s) {
  const ModelSpec& model = job.model.spec;
  const double each_flop = static_cast<double>(job.micro_batch_tokens()) / flops_per_s;
  double layers = 0;
  for (const LayerSpec& layer : model.layers) layers += forward_flops(model, layer, job.seq_len);
  const double forward = layers + 2 * static_cast<double>(model.vocab_size * model.hidden_size);
  const double backward = flops_per_token(model, job.seq_len, job.lora).causal - forward;
  return {{0, forward * each_flop, backward * each_flop, 0},
          layers * each_flop / static_cast<double>(model.depth()),
          job.batch_size};
}

StepTime time_step(const PlannedJob& planned, const PipelineStages& stages, const Pace& pace,
                   const Fabric& fabric) {
  const WorkSeconds work = work_of(planned, pace);
  StepTime slowest{};
  for (const PipelineStage& stage : stages) {
    const StepTime time = time_stage(planned, stage, work, traffic_seconds(planned, stage, fabric));
    slowest = {std::max(slowest.seconds, time.seconds),
               std::max(slowest.without_overlap, time.without_overlap), 0,
               std::max(slowest.bubble, time.bubble)};
  }
  const ParallelLayout& layout = planned.layout;
  const auto batches = static_cast<double>(planned.job.grad_accum);
  const int64_t updaters = layout.tensor * layout.pipeline *
                           (layout.distributed_optimiser ? planned.copies(false) : planned.shards(false));
  const double unshared = batches * work.data + work.optimiser / static_cast<double>(updaters);
  const double busy = batches * (work.forward + work.backward) / static_cast<double>(layout.model_ranks());
  return {unshared + slowest.seconds, unshared + slowest.without_overlap,
          std::max(slowest.seconds - slowest.bubble, 0.0), layout.pipeline > 1 ? slowest.bubble - busy : 0};
}

/// Recomputing a layer leaves out its last GEMM, and the activations of the last recomputed layer are still
/// there.
double recomputed_forwards(const Job& job, int64_t recomputed_layers) {
  if (recomputed_layers <= 1) return 0;
  const ModelSpec& model = job.model.spec;
  LayerSpec layer = model.typical_layer();
  layer.attention.window = 0;
  const double last_gemm = 2 * static_cast<double>(gemm_weights(model, layer, Role::down));
  return static_cast<double>(recomputed_layers - 1) *
         (1 - last_gemm / forward_flops(model, layer, job.seq_len));
}

double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node) {
  const double causal = flops_per_token(job.model.spec, job.seq_len, job.lora).causal;
  const double pass_s = causal * static_cast<double>(job.micro_batch_tokens()) / flops_per_s;
  const double forward_s = pass_s / (job.lora ? 2 : 3);
  const double recomputing_s = forward_s * recomputed_forwards(job, job.recomputed_layers()) /
                               static_cast<double>(job.model.spec.depth());
  const PlannedJob planned{job};
  const TrafficSeconds at_one =
      traffic_seconds(planned, stages_of(planned).front(), {.per_node = ranks_per_node, .bandwidth = 1.0});
  return std::max(at_one.gather / forward_s,
                  (at_one.gather + at_one.scatter + at_one.reduce) / (pass_s - forward_s + recomputing_s));
}

}  // namespace accelbench
