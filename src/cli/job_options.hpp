// The options that describe a job and its device, shared by the commands that run or plan one.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "core/hardware_table.hpp"
#include "core/job.hpp"
#include "core/log.hpp"

namespace accelbench {

inline constexpr int64_t kMostSteps = 100'000'000;

/// The device, the model, the shape of a step, and how it is computed.
std::vector<Option> step_options();
/// Those, and the data, the optimiser and the length of the run.
std::vector<Option> job_options();

enum class DefaultModel { tiny, gpu_slice };

/// Leaves total_steps at 0.
Job job_from(const Arguments& arguments, DefaultModel default_model);

HardwareTable hardware_table_from(const Arguments& arguments);

/// The first GPU if there is one, unless --accelerator is cpu. Throws BadInput if it is not the one named.
DeviceInfo device_from(const Arguments& arguments, const HardwareTable& table, Warnings& warnings);

}  // namespace accelbench
