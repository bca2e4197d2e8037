// The options that describe a job, shared by the commands that run, probe or plan one.
#pragma once

#include "cli/options.hpp"
#include "job/resolve.hpp"

namespace accelbench {

inline constexpr int64_t kMostSteps = 10'000'000;  ///< so that the result can still be read

struct JobOptions : Options {
  static constexpr const char* kCommonGroup = "Common options";
  static constexpr const char* kOptimiserGroup = "Optimiser (AdamW)";
  static constexpr const char* kParallelGroup = "Several devices";

  std::optional<std::string> accelerator;
  JobRequest job;
  double timeout_s = 600;

  /// As ::resolve, for `job` or a request made from it. An error names the value and its config file.
  Job resolve(const JobRequest& request, int64_t ranks, const std::optional<Capacity>& capacity = {}) const;

 protected:
  /// Declares the device, the model and the shape of a micro-batch.
  JobOptions();
  /// Accumulation, the optimiser, LoRA, and how ranks divide the work.
  void add_training_options();
  void add_kernel_options();
  void add_timeout();
};

}  // namespace accelbench
