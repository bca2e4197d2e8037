// All that the program asks of the engine. No LibTorch here; a build without it links absent.cpp.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "accelbench/hardware.hpp"
#include "bench/device_checks.hpp"
#include "bench/trainer.hpp"
#include "data/pretrained_weights.hpp"

namespace accelbench {

/// Empty in a build without LibTorch, where everything below throws BadInput.
std::string libtorch_version();

void require_engine();

/// Allocates the model. `job` and `samples` must outlive the trainer. Null `pretrained` means seeded weights.
/// On a GPU it first checks the fused kernels, and throws RunFailed if one is wrong.
std::unique_ptr<Trainer> make_trainer(const Job& job, const DeviceInfo& device, const SampleRange& samples,
                                      const PretrainedWeights* pretrained, Warnings& warnings);

/// Every fused kernel against the reference, at several sizes and in both types.
std::vector<KernelVerdict> check_kernels_on(const DeviceInfo& device);

/// Times the job's operations one at a time.
ProbeResult probe_device(const Job& job, const DeviceInfo& device, Warnings& warnings);

}  // namespace accelbench
