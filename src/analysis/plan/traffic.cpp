#include "analysis/plan/traffic.hpp"

namespace accelbench {
namespace {

/// All-gathers or reduce-scatters of `whole` bytes in all. An all-reduce is one of each.
Transfer ring(int64_t ranks, int64_t stride, double whole, double calls) {
  return {Transfer::Kind::ring, ranks, stride, whole * (1 - 1 / static_cast<double>(ranks)), calls};
}

void add_data_parallel(const PlannedJob& planned, const PipelineStage& stage, bool of_experts,
                       StageTraffic& traffic) {
  const auto& [job, layout] = planned;
  const WeightCounts& counts = stage.weights.of(of_experts);
  const size_t i = of_experts ? 1 : 0;
  const int64_t stride = layout.tensor * (of_experts ? layout.expert : 1);
  const int64_t shards = planned.shards(of_experts);
  const int64_t replicas = planned.copies(of_experts) / shards;
  const double calls = of_experts ? stage.expert_layers : stage.layers;
  const double gradients = counts.trained * static_cast<double>(job.execution.scattered_bytes());
  traffic.gather[i] = ring(shards, stride, counts.working_bytes(planned), calls);
  traffic.scatter[i] = ring(shards, stride, gradients, calls);
  traffic.gather[i].is_in_hsdp_group = traffic.scatter[i].is_in_hsdp_group = replicas > 1;
  if (layout.distributed_optimiser) {
    traffic.reduce[i] = ring(replicas, stride, gradients, calls);
    traffic.refresh[i] = ring(replicas, stride, WeightCounts{counts.trained}.working_bytes(planned), calls);
    return;
  }
  // Our engine sums replicas in the type of its state, whatever --reduce-in says.
  const double summed = layout.is_plain()
                            ? counts.trained * static_cast<double>(state_bytes(job.execution.precision))
                            : gradients;
  traffic.reduce[i] = ring(replicas, stride * shards, 2 * summed / static_cast<double>(shards), 2 * calls);
}

}  // namespace

StageTraffic traffic_of(const PlannedJob& planned, const PipelineStage& stage) {
  const auto& [job, layout] = planned;
  StageTraffic traffic;
  for (const bool of_experts : {false, true}) add_data_parallel(planned, stage, of_experts, traffic);

  const LayerSpec& layer = job.model.spec.typical_layer();
  const double element = planned.rank_tokens() * static_cast<double>(compute_bytes(job.execution.precision));
  const double residual = element * static_cast<double>(job.model.spec.hidden_size);
  // Attention and the MLP each gather their input and scatter their output. Experts do so for each choice.
  const auto choices = static_cast<double>(layer.mlp.active_experts());
  const double inputs = 2 * stage.layers + (choices - 1) * stage.expert_layers;
  traffic.tensor =
      ring(layout.tensor, 1, 2 * inputs * residual * static_cast<double>(layout.tensor), 4 * stage.layers);
  // Tokens go to their experts and come back.
  traffic.expert = ring(layout.expert, layout.tensor, 2 * stage.expert_layers * choices * residual,
                        2 * stage.expert_layers);
  traffic.expert.kind = Transfer::Kind::all_to_all;
  const auto keys_and_values =
      static_cast<double>((layer.attention.qkv_size() - layer.attention.q_size()) * layout.context);
  traffic.context =
      ring(layout.context, layout.tensor, stage.layers * element * keys_and_values, stage.layers);
  const auto sends = static_cast<double>(layout.pipeline > 1 ? layout.virtual_stages : 0);
  traffic.pipeline = {Transfer::Kind::send, layout.pipeline, planned.devices() / layout.pipeline,
                      sends * residual, sends};
  return traffic;
}

std::vector<std::pair<std::string, double>> bytes_sent(const PlannedJob& planned,
                                                       const PipelineStages& stages) {
  std::vector<std::pair<std::string, double>> sent{
      {"data", 0}, {"tensor", 0}, {"expert", 0}, {"context", 0}, {"pipeline", 0}};
  const auto batches = static_cast<double>(planned.job.grad_accum);
  const double passes = 2 + planned.recomputed_share();
  const auto both = [](const StageTraffic::Pair& pair) { return pair[0].bytes + pair[1].bytes; };
  for (const PipelineStage& stage : stages) {
    const StageTraffic t = traffic_of(planned, stage);
    // Attention's backward pass sends the keys and values, and their gradients too.
    const std::array bytes{
        batches * (2 * both(t.gather) + both(t.scatter)) + both(t.reduce) + both(t.refresh),
        batches * passes * t.tensor.bytes, batches * passes * t.expert.bytes,
        batches * (passes + 1) * t.context.bytes, batches * 2 * t.pipeline.bytes};
    for (size_t i = 0; i < sent.size(); ++i) sent[i].second = std::max(sent[i].second, bytes[i]);
  }
  std::erase_if(sent, [](const auto& kind) { return kind.second == 0; });
  return sent;
}

}  // namespace accelbench
