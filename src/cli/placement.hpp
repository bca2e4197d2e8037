// Choosing each rank's device, and resolving a job for those devices.
#pragma once

#include "bench/ranks/agreement.hpp"
#include "cli/job_options.hpp"
#include "job/hardware_table.hpp"
#include "util/log.hpp"
#include "vendor/devices.hpp"

namespace accelbench {

struct RankDevice {
  DeviceInfo info;
  std::string accelerator;  ///< its short name
  std::optional<Accelerator> datasheet;
};

/// Throws BadInput if --device names none of these.
void require_chosen_gpu(const DeviceOptions& options, const GpuSurvey& gpus);

/// This rank's GPU if there is one, unless --accelerator is cpu. Throws BadInput if it is not the one named,
/// or if the machine has a GPU's driver and no GPU can be used.
RankDevice choose_device(const JobOptions& options, Warnings& warnings, const Launch& launch = {});

struct Placement {
  RankDevice device;
  Share share;
  Job job;
};

/// Every rank calls it. `job_ranks` is how many of them divide the job. Throws BadInput if the job cannot run
/// on the devices, or does not fit them.
Placement place_job(const JobOptions& options, const std::function<JobRequest(bool on_gpu)>& make_request,
                    int64_t job_ranks, Ranks& ranks, Warnings& warnings);

}  // namespace accelbench
