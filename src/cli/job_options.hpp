// The options that describe a job, shared by the commands that run, probe or plan one.
#pragma once

#include "bench/run_record.hpp"
#include "cli/device_options.hpp"
#include "job/resolve.hpp"

namespace accelbench {

struct JobOptions : DeviceOptions {
  static constexpr const char* kCommonGroup = "Common options";
  static constexpr const char* kOptimiserGroup = "Optimiser (AdamW)";

  std::optional<std::string> accelerator;
  JobRequest job;
  std::string python = "python3";

  /// As ::resolve, for `job` or a request made from it. Of a model on the Hub it takes only the config. An
  /// error names the value and its config file.
  Job resolve(const JobRequest& request, int64_t ranks, const std::optional<Capacity>& capacity = {}) const;

 protected:
  /// Declares the device, the model and the shape of a micro-batch.
  JobOptions();
  /// Accumulation, the optimiser, LoRA, and how ranks divide the work.
  void add_training_options();
  void add_kernel_options();
};

}  // namespace accelbench
