// What is wrong with a run by itself, whatever it is compared with.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// Adds a check if any run was audited, which fails if any audit did.
void check_audits(const Runs& runs, Comparison& comparison);
/// Makes a failed audit the first divergence, unless that is at an earlier step or already in its place.
void locate_by_audits(const Runs& runs, Comparison& comparison);

/// Fails `comparison`, and returns false, if a run diverged or has a loss that no training gives.
bool check_soundness(const Runs& runs, Comparison& comparison);

}  // namespace accelbench
