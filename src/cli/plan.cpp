// `plan`: what a job needs of its devices, and how fast it could go, by arithmetic alone.
#include "analysis/plan/plan.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/placement.hpp"
#include "cli/training_options.hpp"

namespace accelbench {
namespace {

struct PlanOptions : TrainingOptions {
  int64_t devices = 1;
  int64_t devices_per_node = 8;
  std::optional<double> claim;
  std::vector<std::string> slices;
  std::optional<double> bandwidth;
  std::optional<double> shard_bandwidth;

  PlanOptions() : TrainingOptions(Benchmark::throughput, "") {
    hide_run_options();
    group(kCommonGroup);
    add("devices", devices, whole_number(1, kLargestCount), "The number of accelerators in the job");
    add("devices-per-node", devices_per_node, whole_number(1, 1024),
        "The number of accelerators in one node");
    add("claim", claim, positive_number(),
        "Check a claimed speed, in samples per second per accelerator, and exit with 1 if it is beyond the "
        "peak");

    group("Projection from measurements");
    add("slices", slices, input_file(),
        "Project the whole model's speed from two throughput results that differ in --layers",
        {.takes = Takes::list});
    add("bandwidth", bandwidth, positive_number(),
        "For a projection, the bus bandwidth across all devices, as probe measures it",
        {.placeholder = "GB_PER_S"});
    add("shard-bandwidth", shard_bandwidth, positive_number(),
        "For a projection, the bus bandwidth within a shard group of hsdp",
        {.placeholder = "GB_PER_S", .by_default = "--bandwidth"});
  }
};

/// A named accelerator need not be in this machine.
PlannedDevice planned_device(const PlanOptions& options) {
  const std::string name = lowercase(options.accelerator.value_or("cpu"));
  const int64_t per_node = options.devices_per_node;
  if (name != "cpu") {
    const Accelerator row = HardwareTable(options.hardware).named(name);
    return {row.name, {true, row.memory_gib * 0x1p30, per_node}, row};
  }
  Warnings warnings;
  const auto [device, accelerator, datasheet] = choose_device(options, warnings);
  const int64_t bytes = device.free_memory_bytes / (device.is_gpu ? 1 : std::min(options.devices, per_node));
  return {accelerator, {device.is_gpu, static_cast<double>(bytes), per_node}, datasheet};
}

/// Makes the job and the accelerator of a slice the defaults, which the given options override.
void start_from(const MeasuredSlice& slice, PlanOptions& options) {
  options.accelerator = slice.result.accelerator;
  options.job = request_of(slice);
  if (options.has("global-batch")) options.job.grad_accum.reset();
  options.store();
}

int run_plan(PlanOptions& options) {
  if (options.job.execution.engine != Engine::native)
    options.refuse("engine", "plan counts only for our own");
  if (!options.slices.empty() && options.slices.size() != 2) options.refuse("slices", "it needs two files");
  std::vector<MeasuredSlice> slices;
  std::ranges::transform(options.slices, std::back_inserter(slices), read_slice);
  if (!slices.empty()) start_from(slices.front(), options);
  for (const char* option : {"bandwidth", "shard-bandwidth"}) {
    if (slices.empty() && options.has(option))
      options.refuse(option, "it is used only in a projection, so give --slices too");
  }
  if (options.claim && !options.job.model)
    options.refuse("claim", "give the model that this speed is claimed for, with --model");

  const PlannedDevice device = planned_device(options);
  options.job.defaults_to_gpu_slice = device.capacity.is_gpu;
  options.job.is_only_counted = true;
  options.job.execution.audit = !options.no_audit;
  const Job job = options.resolve(options.job, options.devices, device.capacity);
  Outputs outputs(options, {job.model.config_path});

  Plan plan(device, job);
  const bool is_possible = !options.claim || plan.add_claim(*options.claim);
  if (!slices.empty()) {
    plan.add_projection(
        project_step(job, device.name, slices[0], slices[1],
                     {options.bandwidth, options.shard_bandwidth, device.capacity.ranks_per_node}));
  }
  outputs.write("output", dump_json(plan.json()));
  outputs.finish(plan.text());
  return is_possible ? kExitOk : kExitCheckFailed;
}

}  // namespace

Command plan_command() {
  return {{"plan",
           "Estimate a job's memory and best possible speed, without running it",
           {"--accelerator h100 --model llama2-70b --devices 16 --recompute auto",
            "--slices 2-layers.json 4-layers.json --devices 64 --bandwidth 300"}},
          run_plan};
}

}  // namespace accelbench
