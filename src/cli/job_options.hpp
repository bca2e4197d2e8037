// The options that describe a job, shared by the commands that run or plan one.
#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "job/fitting.hpp"

namespace accelbench {

inline constexpr int64_t kMostSteps = 10'000'000;  ///< so that the result can still be read

/// The device, the model, the shape of a step, and how it is computed.
std::vector<Option> step_options();
/// Those, and the data, the optimiser, and how the work is divided.
std::vector<Option> job_options();

enum class DefaultModel { tiny, gpu_slice };

/// Leaves total_steps at 0, and to fit_job() what depends on memory.
Job job_from(const Arguments& arguments, DefaultModel default_model, int64_t ranks = 1);

bool wants_largest_batch(const Arguments& arguments);
/// Settles `--parallel auto`, the shard size, `--batch-size max`, `--recompute auto`, and what spare memory
/// is spent on, in that order.
void fit_job(const Arguments& arguments, Job& job, const Capacity& capacity);

}  // namespace accelbench
