#include "cli/device_options.hpp"

#include "accelbench/error.hpp"
#include "bench/machine_findings.hpp"
#include "job/memory_plan.hpp"
#include "util/host.hpp"

namespace accelbench {

DeviceInfo choose_device(const std::optional<std::string>& name, const HardwareTable& table,
                         Warnings& warnings, const Launch& launch) {
  if (name && lowercase(*name) == "cpu") return host_cpu();
  set_runtime_defaults();
  const GpuSurvey gpus = survey_gpus();
  if (const std::optional<Finding> obstacle = find_unusable_gpu(gpus)) {
    throw BadInput(fmt::format("{}{}. See `accelbench doctor`, or choose the CPU with --accelerator cpu.",
                               name ? "--accelerator is " + *name + ", and " : "", obstacle->advice));
  }
  // A launcher may show each rank only its own GPU.
  const int64_t index = gpus.devices.size() > 1 ? launch.local_rank : 0;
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
  return device;
}

}  // namespace accelbench
