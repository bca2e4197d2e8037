// The options that say how long a run is and how it is guarded, and what comes of them.
#pragma once

#include "bench/result.hpp"
#include "cli/arguments.hpp"
#include "data/training_data.hpp"

namespace accelbench {

/// Those of job_options(), and these. `plan` takes them too, so that one config file serves it.
std::vector<Option> training_options();

RunPlan run_plan_from(const Arguments& arguments, Benchmark benchmark, Warnings& warnings);

void read_profiling(const Arguments& arguments, const RunPlan& plan, Execution& execution);

/// Fills in what `result` records of the data.
TrainingData data_from(const Arguments& arguments, Result& result);

}  // namespace accelbench
