#include "analysis/plan/projection.hpp"

#include <algorithm>
#include <tuple>

#include "accelbench/error.hpp"
#include "job/flops.hpp"
#include "job/job_layout.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// In forward passes of one layer. Recomputing a layer leaves out its last GEMM, and the activations of the
/// last recomputed layer are still there.
double recomputed_forwards(const Job& job, int64_t recomputed_layers) {
  const ModelSpec& model = job.model.spec;
  const LayerSpec& layer = model.typical_layer();
  const double whole_layer = 2 * static_cast<double>(gemm_weights(model, layer)) +
                             attention_flops_per_token(layer.attention.q_size(), 0, job.seq_len) / 3;
  const double last_gemm = 2 * static_cast<double>(gemm_weights(model, layer, Role::down));
  return static_cast<double>(std::max<int64_t>(recomputed_layers - 1, 0)) * (1 - last_gemm / whole_layer);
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
struct Collectives {
  double all_gather = 0;
  double reduce_scatter = 0;
  double all_reduce = 0;
};

Collectives collective_seconds(const Job& job, const Bandwidths& bandwidths) {
  const Topology& topology = job.topology;
  if (topology.ranks == 1) return {};
  if (!bandwidths.all_ranks)
    throw BadInput("a projection onto several devices needs --bandwidth; `probe` measures it");
  const double across = *bandwidths.all_ranks;
  const double in_group = topology.replicas() > 1 ? bandwidths.shard_group.value_or(across) : across;
  const auto seconds = [&](int64_t elements, int64_t bytes_each, Axis axis) {
    return static_cast<double>(elements) * static_cast<double>(bytes_each) *
           (1 - 1 / static_cast<double>(topology.size(axis))) /
           ((axis == Axis::dp_shard ? in_group : across) * 1e9);
  };
  const Execution& execution = job.execution;
  const int64_t trained = trainable_parameter_count(job);
  const int64_t all = parameter_count(job.model.spec) + (job.lora ? trained : 0);
  // A node's replica groups send at the same time, over the links that the bandwidth has already summed.
  const int64_t sharing = topology.ranks > bandwidths.ranks_per_node
                              ? std::min(topology.shard_size, bandwidths.ranks_per_node)
                              : 1;
  return {seconds(all, compute_bytes(execution.precision), Axis::dp_shard),
          seconds(trained, execution.scattered_bytes(), Axis::dp_shard),
          2 * seconds(trained * sharing / topology.shard_size, state_bytes(execution.precision),
                      Axis::dp_replicate)};
}

std::vector<std::string> assumptions_of(const Job& job, const MeasuredSlice& first,
                                        const MeasuredSlice& second, const Bandwidths& bandwidths) {
  std::vector<std::string> assumptions{fmt::format(
      "each layer takes as long as those between the slices of {} and {} layers, and every token is real",
      first.layers, second.layers)};
  if (job.recomputed_layers() > 1)
    assumptions.emplace_back("a recomputed layer costs its forward pass, less the last GEMM");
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
      "they run behind the computation without slowing it, but for one layer at each end");
  assumptions.emplace_back(
      "no device lags or fails, and the optimiser's time falls with the size of a shard");
  return assumptions;
}

ProjectedStep time_step(const Job& job, const WorkSeconds& work, const Collectives& comm) {
  const auto batches = static_cast<double>(job.grad_accum);
  const double unshared = batches * work.data + work.optimiser / static_cast<double>(job.topology.shard_size);
  const double working = unshared + batches * (work.forward + work.backward);

  const double backward = std::max(work.backward, comm.all_gather + comm.reduce_scatter);
  const double ends =
      (comm.all_gather + comm.reduce_scatter + comm.all_reduce) / static_cast<double>(job.model.spec.depth());
  const double serial = working + batches * (2 * comm.all_gather + comm.reduce_scatter) + comm.all_reduce;
  const double overlapped =
      std::min(serial, unshared + batches * (std::max(work.forward, comm.all_gather) + backward) +
                           std::max(comm.all_reduce - backward, 0.0) + ends);
  return {overlapped, serial, overlapped - working};
}

/// Opposite ends give the extremes beyond the slices' depths, and like ends between them.
void add_interval(const Job& job, const MeasuredSlice& shallow, const MeasuredSlice& deep,
                  const Collectives& comm, ProjectedStep& step) {
  Interval ends{step.seconds, step.seconds};
  for (const double a : {shallow.spread->low, shallow.spread->high}) {
    for (const double b : {deep.spread->low, deep.spread->high}) {
      const WholeModel whole = extend_to_depth(job, sped_up(shallow, a), sped_up(deep, b));
      const double seconds = time_step(job, whole.seconds, comm).seconds;
      ends = {std::min(ends.low, seconds), std::max(ends.high, seconds)};
    }
  }
  step.spread = {step.seconds / ends.high, step.seconds / ends.low};
}

}  // namespace

double bandwidth_to_hide_collectives(const Job& job, double flops_per_s, int64_t ranks_per_node) {
  const double causal = flops_per_token(job.model.spec, job.seq_len, job.lora).causal;
  const double pass_s = causal * static_cast<double>(job.micro_batch_tokens()) / flops_per_s;
  const double forward_s = pass_s / (job.lora ? 2 : 3);
  const double recomputing_s = forward_s * recomputed_forwards(job, job.recomputed_layers()) /
                               static_cast<double>(job.model.spec.depth());
  const Collectives at_one = collective_seconds(job, {1.0, std::nullopt, ranks_per_node});
  return std::max(
      at_one.all_gather / forward_s,
      (at_one.all_gather + at_one.reduce_scatter + at_one.all_reduce) / (pass_s - forward_s + recomputing_s));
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
  require_linear_times(shallow, whole.shallow_s, deep, whole.deep_s);
  const Collectives comm = collective_seconds(job, bandwidths);
  ProjectedStep step = time_step(job, whole.seconds, comm);
  step.assumptions = assumptions_of(job, first, second, bandwidths);
  for (const MeasuredSlice* slice : {&first, &second}) {
    for (const std::string& warning : slice->result.warnings)
      step.warnings.push_back(fmt::format("{}: {}", slice->file, warning));
    if (!slice->spread)
      step.warnings.push_back(slice->file +
                              " has no interval, so the projection has none; time more --steps");
  }
  if (shallow.spread && deep.spread) add_interval(job, shallow, deep, comm, step);
  return step;
}

}  // namespace accelbench
