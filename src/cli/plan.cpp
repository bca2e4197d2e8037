// `plan`: what a job needs of its devices, and how fast it could go, by arithmetic alone.
#include "analysis/plan/plan.hpp"
#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/job_options.hpp"
#include "cli/outputs.hpp"
#include "cli/run_options.hpp"

namespace accelbench {
namespace {

/// A named accelerator need not be in this machine.
PlannedDevice planned_device(const Arguments& arguments, int64_t devices) {
  const HardwareTable table = hardware_table_from(arguments);
  const std::string name = lowercase(arguments.text("accelerator").value_or("cpu"));
  const int64_t per_node = arguments.integer("devices-per-node", 1, 1024).value_or(8);
  if (name != "cpu") {
    const Accelerator& row = table.named(name);
    return {row.name, {true, row.memory_gib * 0x1p30, per_node}, row};
  }
  Warnings warnings;
  const DeviceInfo device = device_from(arguments, table, warnings);
  const int64_t bytes = device.free_memory_bytes / (device.is_gpu ? 1 : std::min(devices, per_node));
  return {table.short_name(device),
          {device.is_gpu, static_cast<double>(bytes), per_node},
          table.identify(device)};
}

std::vector<Option> plan_options() {
  std::vector<Option> options = training_options();
  options.insert(
      options.end(),
      {{"devices", "N", "Accelerators in all [1]"},
       {"devices-per-node", "N", "Of those, in one node [8]"},
       {"claim", "SAMPLES_PER_SEC", "Exit with 1 if this rate per accelerator is impossible"},
       {"slices", "FILE", "Project the whole model from two throughput results of different --layers",
        Option::Takes::list},
       {"bandwidth", "GB_PER_S", "For that: the bus bandwidth across all devices, as `probe` gives it"},
       {"shard-bandwidth", "GB_PER_S", "And that within an hsdp shard group [--bandwidth]"},
       output_option()});
  return options;
}

int run_plan(const Arguments& given) {
  Arguments arguments = given;
  std::vector<MeasuredSlice> slices;
  std::vector<std::filesystem::path> inputs{arguments.text("config").value_or(""),
                                            arguments.text("hardware").value_or("")};
  for (const std::string& path : arguments.list("slices"))
    slices.push_back(read_slice(inputs.emplace_back(path)));
  if (arguments.has("slices") && slices.size() != 2) arguments.refuse("slices", "it needs two files");
  if (!slices.empty())
    arguments.merge_defaults(options_of(slices.front()), slices.front().file, plan_options());
  for (const char* option : {"bandwidth", "shard-bandwidth"}) {
    if (slices.empty() && arguments.has(option))
      arguments.refuse(option, "it serves only a projection, from --slices");
  }
  if (arguments.has("claim") && !arguments.has("model") && !arguments.has("model-size"))
    arguments.refuse("claim", "name the model that it is made of, with --model");

  const int64_t devices = arguments.integer("devices", 1, 1 << 20).value_or(1);
  const PlannedDevice device = planned_device(arguments, devices);
  Job job =
      job_from(arguments, device.capacity.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny, devices);
  fit_job(arguments, job, device.capacity);
  inputs.push_back(job.model.config_path);
  Outputs outputs(inputs);
  outputs.expect_from(arguments, "output");

  Plan plan(device, job);
  const bool is_possible = !arguments.has("claim") || plan.audit(*arguments.positive("claim"));
  if (!slices.empty()) {
    plan.add_projection(project_step(job, device.name, slices[0], slices[1],
                                     {arguments.positive("bandwidth"), arguments.positive("shard-bandwidth"),
                                      device.capacity.ranks_per_node}));
  }
  outputs.write("output", dump_json(plan.json()));
  outputs.finish(plan.text());
  return is_possible ? kExitOk : kExitCheckFailed;
}

}  // namespace

Command plan_command() {
  return {"plan", "Say what a job needs and how fast it could go, without running it", plan_options(),
          run_plan};
}

}  // namespace accelbench
