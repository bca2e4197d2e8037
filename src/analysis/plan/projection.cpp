#include "analysis/plan/projection.hpp"

#include <algorithm>
#include <tuple>

#include "accelbench/error.hpp"
#include "analysis/plan/slice_checks.hpp"
#include "job/flops.hpp"
#include "job/job_layout.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Recomputing a block leaves out its last product, and the last recomputed block is still there.
double recomputed_forwards(const Job& job, int64_t recomputed_layers) {
  const ModelSpec& model = job.model.spec;
  const LayerSpec& layer = model.typical_layer();
  const double block = 2 * static_cast<double>(gemm_weights(model, layer)) +
                       attention_flops_per_token(layer.attention.q_size(), 0, job.seq_len) / 3;
  const double last_gemm = 2 * static_cast<double>(gemm_weights(model, layer, Role::down));
  return static_cast<double>(std::max<int64_t>(recomputed_layers - 1, 0)) * (1 - last_gemm / block);
}

struct WholeModel {
  WorkSeconds seconds;
  bool is_resolved;  ///< the deeper slice is the slower one; otherwise a layer is taken as free
  double shallow_s;  ///< the slice's work without recomputation, as the next is
  double deep_s;
};

WholeModel extend_to_depth(const Job& job, const MeasuredSlice& shallow, const MeasuredSlice& deep) {
  const auto per_layer = [&](double a, double b) {
    return (b - a) / static_cast<double>(deep.layers - shallow.layers);
  };
  const auto at_depth = [&](double start, double layer) {
    return std::max(start + layer * static_cast<double>(job.model.spec.depth() - shallow.layers), 0.0);
  };
  const WorkSeconds& a = shallow.seconds;
  const WorkSeconds& b = deep.seconds;
  const double layer_forward = std::max(per_layer(a.forward, b.forward), 0.0);
  const auto recomputing = [&](int64_t layers) { return layer_forward * recomputed_forwards(job, layers); };
  const double a_backward = a.backward - recomputing(shallow.recomputed_layers);
  const double b_backward = b.backward - recomputing(deep.recomputed_layers);
  const double layer_backward = std::max(per_layer(a_backward, b_backward), 0.0);
  return {{(a.data + b.data) / 2, at_depth(a.forward, layer_forward),
           at_depth(a_backward, layer_backward) + recomputing(job.recomputed_layers()),
           at_depth(a.optimiser, per_layer(a.optimiser, b.optimiser))},
          layer_forward > 0 && layer_backward > 0,
          a.forward + a_backward + a.optimiser,
          b.forward + b_backward + b.optimiser};
}

MeasuredSlice sped_up(MeasuredSlice slice, double factor) {
  WorkSeconds& work = slice.seconds;
  for (double* seconds : {&work.data, &work.forward, &work.backward, &work.optimiser}) *seconds /= factor;
  return slice;
}

/// Seconds for each collective over the whole model.
struct Transfers {
  double gather = 0;
  double scatter = 0;
  double replica_sum = 0;
};

Transfers transfer_seconds(const Job& job, const Bandwidths& bandwidths) {
  if (job.topology.ranks == 1) return {};
  const std::optional<double> in_group =
      job.topology.replicas() > 1 && bandwidths.shard_group ? bandwidths.shard_group : bandwidths.all_ranks;
  if (!bandwidths.all_ranks)
    throw BadInput("a projection onto several devices needs --bandwidth; `probe` measures it");
  const auto seconds = [](int64_t elements, int64_t bytes_each, int64_t ranks, double gb_per_s) {
    return static_cast<double>(elements) * static_cast<double>(bytes_each) *
           (1 - 1 / static_cast<double>(ranks)) / (gb_per_s * 1e9);
  };
  const Execution& execution = job.execution;
  const int64_t trained = trainable_parameter_count(job);
  const int64_t all = parameter_count(job.model.spec) + (job.lora ? trained : 0);
  // A node's replica groups send at the same time, over the links that the bandwidth has already summed.
  const int64_t sharing = job.topology.ranks > bandwidths.ranks_per_node
                              ? std::min(job.topology.shard_size, bandwidths.ranks_per_node)
                              : 1;
  return {seconds(all, compute_bytes(execution.precision), job.topology.shard_size, *in_group),
          seconds(trained, execution.scattered_bytes(), job.topology.shard_size, *in_group),
          2 * seconds(trained * sharing / job.topology.shard_size, state_bytes(execution.precision),
                      job.topology.replicas(), *bandwidths.all_ranks)};
}

std::vector<std::string> assumptions_of(const Job& job, const MeasuredSlice& first,
                                        const MeasuredSlice& second, const Bandwidths& bandwidths) {
  std::vector<std::string> assumptions{fmt::format(
      "each layer takes as long as those between the slices of {} and {} layers, and every token is real",
      first.layers, second.layers)};
  if (job.recomputed_layers() > 1)
    assumptions.emplace_back("a recomputed layer costs its forward pass, less the last product");
  if (job.layers_keeping_inputs() < job.model.spec.depth())
    assumptions.emplace_back(
        "computing norms and SwiGLU again, to save memory, costs what it did in the slices");
  if (job.topology.ranks == 1) return assumptions;
  const bool has_two = bandwidths.shard_group && job.topology.replicas() > 1 && job.topology.shard_size > 1;
  assumptions.push_back(
      fmt::format("collectives reach {:g} GB/s of bus bandwidth on {} devices{}, with no latency",
                  *bandwidths.all_ranks, job.topology.ranks,
                  has_two ? fmt::format(", and {:g} within a shard group", *bandwidths.shard_group) : ""));
  assumptions.emplace_back(
      "they run behind the computation without slowing it, but for one block at each end");
  assumptions.emplace_back(
      "no device lags or fails, and the optimiser's time falls with the size of a shard");
  return assumptions;
}

ProjectedStep time_step(const Job& job, const WorkSeconds& work, const Transfers& transfers) {
  const auto batches = static_cast<double>(job.grad_accum);
  const double unshared = batches * work.data + work.optimiser / static_cast<double>(job.topology.shard_size);
  const double working = unshared + batches * (work.forward + work.backward);

  const double backward = std::max(work.backward, transfers.gather + transfers.scatter);
  const double ends = (transfers.gather + transfers.scatter + transfers.replica_sum) /
                      static_cast<double>(job.model.spec.depth());
  const double serial =
      working + batches * (2 * transfers.gather + transfers.scatter) + transfers.replica_sum;
  const double overlapped =
      std::min(serial, unshared + batches * (std::max(work.forward, transfers.gather) + backward) +
                           std::max(transfers.replica_sum - backward, 0.0) + ends);
  return {overlapped, serial, overlapped - working};
}

/// Opposite ends give the extremes beyond the slices' depths, and like ends between them.
void add_interval(const Job& job, const MeasuredSlice& shallow, const MeasuredSlice& deep,
                  const Transfers& transfers, ProjectedStep& step) {
  Interval ends{step.seconds, step.seconds};
  for (const double a : {shallow.spread->low, shallow.spread->high}) {
    for (const double b : {deep.spread->low, deep.spread->high}) {
      const WholeModel whole = extend_to_depth(job, sped_up(shallow, a), sped_up(deep, b));
      const double seconds = time_step(job, whole.seconds, transfers).seconds;
      ends = {std::min(ends.low, seconds), std::max(ends.high, seconds)};
    }
  }
  step.seconds_interval = ends;
}

}  // namespace

double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node) {
  const double causal = flops_per_token(job.model.spec, job.seq_len, job.lora).causal;
  const double pass_s = causal * static_cast<double>(job.micro_batch_tokens()) / flops_per_s;
  const double forward_s = pass_s / (job.lora ? 2 : 3);
  const double recomputing_s = forward_s * recomputed_forwards(job, job.recomputed_layers()) /
                               static_cast<double>(job.model.spec.depth());
  const Transfers at_one = transfer_seconds(job, {1.0, std::nullopt, ranks_per_node});
  return std::max(at_one.gather / forward_s, (at_one.gather + at_one.scatter + at_one.replica_sum) /
                                                 (pass_s - forward_s + recomputing_s));
}

ProjectedStep project_step(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second, const Bandwidths& bandwidths) {
  require_slices_of(job, accelerator, first, second);
  const auto& [shallow, deep] =
      first.layers < second.layers ? std::tie(first, second) : std::tie(second, first);
  const WholeModel whole = extend_to_depth(job, shallow, deep);
  if (!whole.is_resolved)
    throw BadInput(
        "the deeper slice is not the slower one, so noise hides a layer's time; choose depths further apart");
  require_a_line(shallow, whole.shallow_s, deep, whole.deep_s);
  const Transfers transfers = transfer_seconds(job, bandwidths);
  ProjectedStep step = time_step(job, whole.seconds, transfers);
  step.assumptions = assumptions_of(job, first, second, bandwidths);
  for (const MeasuredSlice* slice : {&first, &second}) {
    for (const std::string& warning : slice->warnings)
      step.warnings.push_back(fmt::format("{}: {}", slice->file, warning));
    if (!slice->spread)
      step.warnings.push_back(slice->file +
                              " has no interval, so the projection has none; time more --steps");
  }
  if (shallow.spread && deep.spread) add_interval(job, shallow, deep, transfers, step);
  return step;
}

}  // namespace accelbench
