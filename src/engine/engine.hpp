// All that the program asks of the engine. No LibTorch here; a build without it links absent.cpp.
#pragma once

#include <memory>

#include "accelbench/hardware.hpp"
#include "bench/device_checks.hpp"
#include "bench/ranks/ranks.hpp"
#include "bench/trainer.hpp"
#include "data/pretrained_weights.hpp"

namespace accelbench {

/// Empty in a build without LibTorch, where everything below throws BadInput.
std::string libtorch_version();

void require_engine();

/// The name of the kernels that a CPU runs: its best, or those of ACCELBENCH_CPU_ISA. Throws BadInput.
std::string cpu_kernel_set();

/// Meets the other ranks of a launch of several.
std::unique_ptr<SharedStore> open_store(const Launch& launch, double timeout_s);

/// All of these must outlive the trainer.
struct TrainerInputs {
  const Job& job;
  const SampleRange& samples;
  const PretrainedWeights* pretrained;  ///< null for seeded weights
  Ranks& ranks;
  Warnings& warnings;
};

/// Connects the ranks and allocates the model.
std::unique_ptr<Trainer> make_trainer(const TrainerInputs& inputs, const DeviceInfo& device);

/// Audits small jobs, at several sizes and in every precision.
std::vector<KernelVerdict> check_kernels_on(const DeviceInfo& device);

/// Audits the collectives of a small job on all ranks, which all call it.
std::vector<KernelVerdict> check_collectives_across(const DeviceInfo& device, Ranks& ranks);

/// Runs each collective in a group of one. Throws BadInput if this build has none for the device.
void check_collectives_on(const DeviceInfo& device);

/// Nothing in a build without NCCL or RCCL.
std::optional<NcclVersions> nccl_versions();

/// In the job's precision.
Ceilings measure_ceilings(const Job& job, const DeviceInfo& device);

/// Times the job's operations one at a time, and the collectives of several ranks.
ProbeResult probe_device(const Job& job, const DeviceInfo& device, Ranks& ranks, Warnings& warnings);

}  // namespace accelbench
