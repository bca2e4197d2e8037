// What is wrong with a run by itself, whatever it is compared with.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// Fails `comparison`, and returns false, if a run diverged or has a loss that no training gives.
bool check_soundness(const Runs& runs, Comparison& comparison);

}  // namespace accelbench
