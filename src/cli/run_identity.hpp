// What the ranks of a job must have in common, and what a run must have in common with its checkpoints.
#pragma once

#include "bench/checkpoints/checkpoints.hpp"
#include "cli/training_options.hpp"

namespace accelbench {

/// All that picks the code which computes a step. A result names it once, and vouches with that for every
/// rank and every step. Throws BadInput for a set of kernels that this CPU cannot run.
Json arithmetic_json(const Execution& execution, const DeviceInfo& device, const std::string& accelerator);

/// All that decides what a rank computes, and which collectives it calls.
Json settings_of_ranks(const TrainingOptions& options, const TrainingRun& training);

/// The command line that repeats a run, with the options of its config file and without its outputs.
std::string repeating_command(const TrainingOptions& options, const DeviceInfo& device);

CheckpointSettings checkpoint_settings_from(const TrainingOptions& options, const TrainingRun& training);

}  // namespace accelbench
