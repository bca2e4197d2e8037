#include "cli/placement.hpp"

#include "bench/job_checks.hpp"
#include "bench/machine_findings.hpp"
#include "engine/engine.hpp"
#include "job/memory_plan.hpp"
#include "util/host.hpp"

namespace accelbench {

void require_chosen_gpu(const DeviceOptions& options, const GpuSurvey& gpus) {
  if (!options.device) return;
  if (gpus.devices.empty()) options.refuse("device", "no GPU is visible; see `accelbench doctor`");
  if (*options.device >= std::ssize(gpus.devices))
    options.refuse("device", fmt::format("the visible GPUs are 0 to {}", gpus.devices.size() - 1));
}

RankDevice choose_device(const JobOptions& options, Warnings& warnings, const Launch& launch) {
  const HardwareTable table(options.hardware);
  const auto identified = [&](const DeviceInfo& info) {
    return RankDevice{info, table.short_name(info), table.identify(info)};
  };
  const std::optional<std::string>& name = options.accelerator;
  if (name && lowercase(*name) == "cpu") {
    if (options.device) options.refuse("device", "it numbers GPUs, and --accelerator is cpu");
    return identified(host_cpu());
  }
  set_runtime_defaults();
  const GpuSurvey gpus = survey_gpus();
  if (const std::optional<Finding> obstacle = find_unusable_gpu(gpus)) {
    throw BadInput(fmt::format("{}{}. See `accelbench doctor`, or choose the CPU with --accelerator cpu.",
                               name ? "--accelerator is " + *name + ", and " : "", obstacle->advice));
  }
  require_chosen_gpu(options, gpus);
  // A launcher may show each rank only its own GPU.
  const int64_t index = options.device.value_or(gpus.devices.size() > 1 ? launch.local_rank : 0);
  if (index > 0 && index >= std::ssize(gpus.devices))
    throw BadInput(fmt::format("this node has more ranks than its {} GPUs; start one rank for each",
                               gpus.devices.size()));
  DeviceInfo device = gpus.devices.empty() ? host_cpu() : gpus.devices[index];
  if (name) table.require(*name, device);
  if (device.is_gpu) {
    device.free_memory_bytes =
        usable_gpu_bytes(device, free_gpu_memory_bytes(device), table.identify(device));
  } else if (!gpus.vendor.empty()) {
    warnings.add("this machine has no GPU driver, so the device is its CPU");
  }
  return identified(device);
}

Placement place_job(const JobOptions& options, const std::function<JobRequest(bool on_gpu)>& make_request,
                    int64_t job_ranks, Ranks& ranks, Warnings& warnings) {
  Placement placed{};
  const DeviceInfo& device = placed.device.info;
  ranks.together([&] { placed.device = choose_device(options, warnings, ranks.launch()); });
  placed.share = share_devices(ranks, device);
  ranks.together([&] {
    JobRequest request = make_request(device.is_gpu);
    request.execution.ranks_on_these_cores = placed.share.ranks_on_these_cores;
    settle_tuning(request.execution, device, libtorch_version(), warnings);
    placed.job = options.resolve(request, job_ranks, placed.share.capacity);
    check_job_runs_on(placed.job, device, warnings);
    check_job_fits(placed.job, device, placed.share.capacity);
  });
  return placed;
}

}  // namespace accelbench
