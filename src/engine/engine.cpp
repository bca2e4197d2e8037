#include "engine/engine.hpp"

#include <torch/headeronly/version.h>

#include "engine/checks/kernel_check.hpp"
#include "engine/checks/probe.hpp"
#include "engine/device_trainer.hpp"
#include "engine/failures.hpp"

namespace accelbench {

std::string libtorch_version() { return TORCH_VERSION; }

void require_engine() {}

std::unique_ptr<Trainer> make_trainer(const Job& job, const DeviceInfo& device, const SampleRange& samples,
                                      const PretrainedWeights* pretrained, Warnings& warnings) {
  return translating_failures([&] {
    const Runtime runtime = start_runtime(job.execution, device);
    if (device.is_gpu && job.execution.kernels == Kernels::fused) require_sound_kernels(runtime, job);
    return device_trainer(job, runtime, samples, pretrained, warnings);
  });
}

std::vector<KernelVerdict> check_kernels_on(const DeviceInfo& device) {
  return translating_failures([&] { return check_all_kernels(start_runtime({}, device)); });
}

ProbeResult probe_device(const Job& job, const DeviceInfo& device, Warnings& warnings) {
  return translating_failures([&] { return probe(job, start_runtime(job.execution, device), warnings); });
}

}  // namespace accelbench
