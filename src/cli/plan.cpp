// `plan`: what a job needs of one device, by arithmetic alone.
#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/outputs.hpp"
#include "core/flops.hpp"
#include "core/json.hpp"
#include "core/memory_plan.hpp"
#include "core/model_layout.hpp"
#include "core/table.hpp"

namespace accelbench {
namespace {

struct PlannedDevice {
  std::string name;
  bool is_gpu;
  double memory_bytes;
  std::optional<Accelerator> datasheet;
};

/// A named accelerator need not be in this machine.
PlannedDevice planned_device(const Arguments& arguments) {
  const HardwareTable table = hardware_table_from(arguments);
  const std::string name = lowercase(arguments.text("accelerator").value_or("cpu"));
  if (name != "cpu") {
    const Accelerator& row = table.named(name);
    return {row.name, true, row.memory_gib * 0x1p30, row};
  }
  Warnings warnings;
  const DeviceInfo device = device_from(arguments, table, warnings);
  return {table.short_name(device), device.is_gpu, static_cast<double>(device.free_memory_bytes),
          table.identify(device)};
}

int run_plan(const Arguments& arguments) {
  const PlannedDevice device = planned_device(arguments);
  const Job job = job_from(arguments, device.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny);
  Outputs outputs({job.model.config_path, arguments.text("config").value_or(""),
                   arguments.text("hardware").value_or("")});
  outputs.expect_from(arguments, "output");

  const int64_t parameters = parameter_count(job.model.config);
  const FlopsPerToken flops = flops_per_token(job.model.config, job.seq_len);
  const MemoryPlan memory = plan_memory(job, device.is_gpu);
  const bool fits = memory.total() <= device.memory_bytes;
  const std::optional<Peak> peak = peak_for(device.datasheet, job.execution.precision);
  std::optional<double> ceiling;
  if (peak) ceiling = peak->tflops * 1e12 / (flops.causal * static_cast<double>(job.seq_len));

  outputs.write("output",
                dump_json({
                    {"schema", "accelbench.plan/1"},
                    {"model", job.model.label()},
                    {"accelerator", device.name},
                    {"parameters", parameters},
                    {"trainable_parameters", parameters},
                    {"flops_per_token", {{"causal", flops.causal}, {"full", flops.full}}},
                    {"memory", {{"peak_bytes", memory.total()}, {"available_bytes", device.memory_bytes}}},
                    {"fits", fits},
                    {"ceiling", {{"samples_per_sec_per_accelerator", or_null(ceiling)}}},
                }));
  Table table;
  table.add({"Model", job.model.label()});
  table.add({"Parameters", grouped(parameters)});
  table.add({"FLOPs a token",
             concat(significant(flops.causal, 5), " causal, ", significant(flops.full, 5), " full")});
  table.add({"Memory", concat("about ", human_bytes(memory.total()), " of ", human_bytes(device.memory_bytes),
                              " on one ", device.name)});
  table.add({"Fits", fits ? "yes" : "no. " + what_would_fit(job, device.is_gpu, device.memory_bytes)});
  table.add({"Ceiling", ceiling ? concat(human_rate(*ceiling), " samples/s at the ", peak->format, " peak")
                                : "none: no known peak"});
  outputs.print(table.text());
  return kExitOk;
}

}  // namespace

Command plan_command() {
  std::vector<Option> options = job_options();
  options.push_back(output_option());
  return {"plan", "Count a job's parameters, FLOPs and memory, without running it", options, run_plan};
}

}  // namespace accelbench
