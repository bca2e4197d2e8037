#include "cli/each_device.hpp"

#include "analysis/fleet/fleet.hpp"
#include "cli/outputs.hpp"
#include "cli/placement.hpp"
#include "util/host.hpp"

namespace accelbench {

int run_on_each_device(TrainingOptions& options, const std::function<int()>& run) {
  for (const char* option : {"trace", "mad-csv", "save-model", "save-data", "checkpoint-dir", "reproducer"}) {
    if (options.has(option)) options.refuse(option, "with --device each, every GPU would write to it");
  }
  if (!has_extension(options.output, ".json"))
    options.refuse("output", "with --device each it must be NAME.json, and GPU N writes NAME.gpuN.json");
  set_runtime_defaults();
  const GpuSurvey gpus = survey_gpus();
  require_chosen_gpu(options, gpus);

  const std::filesystem::path output = options.output;
  const std::string node = options.label.empty() ? host_name() : options.label;
  const bool is_labelled = !options.label.empty();
  std::vector<RunFile> results;
  int worst = kExitOk;
  for (const DeviceInfo& gpu : gpus.devices) {
    options.device = gpu.index;
    options.output = std::filesystem::path(output).replace_extension(fmt::format(".gpu{}.json", gpu.index));
    if (is_labelled) options.label = fmt::format("{} GPU {}", node, gpu.index);
    print_text(fmt::format("{}GPU {} of {}\n", results.empty() ? "" : "\n", gpu.index, node));
    try {
      const int exit_code = run();
      if (exit_code > kExitSignalBase) return exit_code;
      worst = std::max(worst, exit_code);
      results.push_back(read_run_file(options.output, ""));
    } catch (const RunFailed& failure) {
      // One broken GPU costs no other its result.
      log_error(fmt::format("GPU {}: {}", gpu.index, failure.what()));
      worst = kExitRunFailed;
    }
  }
  if (results.size() < fleet::kFewestNodes) return worst;
  const fleet::Fleet found = fleet::judge(runs_of(results), {});
  print_text("\n" + fleet::as_table(found));
  return worst != kExitOk ? worst : exit_code_of(found.verdict());
}

}  // namespace accelbench
