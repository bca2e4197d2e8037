// How far each run went.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// `inconclusive` if a run stops before its own last step, another run's, or `settings.steps`.
Check check_lengths(const Runs& runs, const CompareSettings& settings);

/// Only what the log says of its first `steps` steps.
TrainingLog first_steps_of(TrainingLog log, int64_t steps);

}  // namespace accelbench
