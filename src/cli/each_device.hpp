// `--device each`: the same run on every GPU of a node in turn, and how they compare.
#pragma once

#include "cli/training_options.hpp"

namespace accelbench {

/// Calls `run` with the options set for each GPU, and returns the worst exit code. Three or more GPUs are
/// then judged as a fleet.
int run_on_each_device(TrainingOptions& options, const std::function<int()>& run);

}  // namespace accelbench
