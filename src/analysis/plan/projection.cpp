#include "analysis/plan/projection.hpp"

#include <cmath>

#include "job/hardware_table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using Sentences = std::vector<std::string>;

void assume_pace(const PlannedJob& planned, const Cluster& cluster, Sentences& found) {
  const Job& job = planned.job;
  const bool is_plain = planned.layout.is_plain();
  if (cluster.slices.empty()) {
    found.push_back(
        fmt::format("one {} computes at an MFU of {}{}, before recomputation and waiting, and every "
                    "token is real",
                    cluster.device.name, percent(cluster.mfu.value_or(kDefaultMfu), 1),
                    cluster.mfu ? "" : " (set it with --mfu)"));
  } else {
    found.push_back(fmt::format(
        "each layer takes as long as those between the slices of {} and {} layers, and every token is real",
        cluster.slices[0].layers, cluster.slices[1].layers));
    if (job.model.spec.mixture()) found.emplace_back("the experts' loads are as even as in the slices");
    if (is_plain && job.layers_keeping_inputs() < job.model.spec.depth())
      found.emplace_back("computing norms and SwiGLU again, to save memory, costs what it did in the slices");
    if (!is_plain) found.emplace_back("the other stack's kernels are as fast as ours were in the slices");
    if (planned.devices() > 1) found.emplace_back("the optimiser's time falls with the size of a shard");
  }
  if (job.recomputed_layers() > (is_plain ? 1 : 0)) {
    found.emplace_back(is_plain ? "a recomputed layer costs its forward pass, less the last GEMM"
                                : "under another stack, a recomputed layer costs its whole forward pass");
  }
}

void assume_layout(const PlannedJob& planned, Sentences& found) {
  const ParallelLayout& layout = planned.layout;
  const auto add_if = [&](bool applies, const char* sentence) {
    if (applies) found.emplace_back(sentence);
  };
  add_if(planned.copies(false) > 1,
         "data-parallel collectives run behind the computation without slowing it, but for one layer at each "
         "end");
  add_if(layout.tensor > 1,
         "tensor-parallel collectives do not overlap, and the smaller GEMMs are as efficient");
  add_if(layout.pipeline > 1,
         "the pipeline runs 1F1B at the pace of its slowest stage, and its sends overlap");
  add_if(layout.context > 1, "keys and values go round their ring behind attention");
  add_if(layout.expert > 1, "experts get equal loads, and their all-to-alls do not overlap");
  add_if(layout.base == BaseWeights::nf4 || layout.adam_8bit, "quantising and dequantising take no time");
  add_if(planned.devices() > 1, "no device lags or fails");
}

Sentences warnings_of(const Cluster& cluster, const PlannedJob& planned) {
  const int64_t devices = planned.devices();
  Sentences found;
  if (planned.job.model.spec.mixture() && !cluster.mfu && cluster.slices.empty())
    found.emplace_back(
        "a mixture of experts may reach far less than the default MFU; give --mfu or --slices");
  for (const MeasuredSlice& slice : cluster.slices) {
    for (const std::string& warning : slice.result.warnings)
      found.push_back(fmt::format("{}: {}", slice.file, warning));
    if (!slice.spread)
      found.push_back(slice.file + " has no interval, so the projection has none; time more --steps");
  }
  if (cluster.mfu && !cluster.slices.empty())
    found.push_back(fmt::format("the slices of {} replace its --mfu", cluster.device.name));
  const Fabric& fabric = cluster.fabric;
  if (fabric.network && !fabric.is_default_network && devices > fabric.per_node &&
      !fabric.uses_network(devices))
    found.push_back(fmt::format("the measured bandwidth of {} replaces --network", cluster.device.name));
  return found;
}

}  // namespace

MeasuredPace pace_on(const Cluster& cluster, const Job& job) {
  const PlannedDevice& device = cluster.device;
  if (!cluster.slices.empty()) return measured_pace(job, device.name, cluster.slices[0], cluster.slices[1]);
  const std::optional<Peak> peak = peak_for(device.datasheet, job.execution.precision);
  if (!peak) {
    throw BadInput(fmt::format(
        "a projection from --mfu needs a peak, and {} has none for {}; name another --accelerator, add "
        "the peak with --hardware, or give --slices",
        device.name, name_of(job.execution.precision)));
  }
  return {pace_at(job, cluster.mfu.value_or(kDefaultMfu) * peak->tflops * 1e12)};
}

ProjectedStep project_step(const PlannedJob& planned, const Cluster& cluster) {
  const MeasuredPace measured = pace_on(cluster, planned.job);
  const PipelineStages stages = stages_of(planned);
  ProjectedStep step{.time = time_step(planned, stages, measured.pace, cluster.fabric),
                     .warnings = warnings_of(cluster, planned)};
  if (cluster.slices.empty()) step.assumed_mfu = cluster.mfu.value_or(kDefaultMfu);
  assume_pace(planned, cluster, step.assumptions);
  std::ranges::move(cluster.fabric.assumptions(planned), std::back_inserter(step.assumptions));
  assume_layout(planned, step.assumptions);

  Interval ends{step.time.seconds, step.time.seconds};
  for (const Pace& pace : measured.extremes) {
    const double seconds = time_step(planned, stages, pace, cluster.fabric).seconds;
    ends = {std::min(ends.low, seconds), std::max(ends.high, seconds)};
  }
  if (!measured.extremes.empty()) step.spread = {step.time.seconds / ends.high, step.time.seconds / ends.low};

  if (cluster.fabric.uses_network(planned.devices())) {
    const auto seconds_on = [&](const Network& network) {
      Fabric faster = cluster.fabric;
      faster.network = network;
      return time_step(planned, stages, measured.pace, faster).seconds;
    };
    const Network given = *cluster.fabric.network;
    const Network doubled{given.adapters, 2 * given.gbit_per_s};
    step.network = {given, doubled, seconds_on(doubled), seconds_on({1, INFINITY})};
  }
  return step;
}

}  // namespace accelbench
