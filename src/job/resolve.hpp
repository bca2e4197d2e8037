// From what was asked for to the job that runs.
#pragma once

#include "job/fitting.hpp"
#include "job/request.hpp"

namespace accelbench {

/// Settles the defaults that do not depend on memory. Throws BadOption for options that contradict each other
/// or the model.
Job resolve(const JobRequest& request, int64_t ranks);

/// Also fits the job to devices of this capacity. It may still be too large, which `fits` tells.
Job resolve(const JobRequest& request, int64_t ranks, const Capacity& capacity);

}  // namespace accelbench
