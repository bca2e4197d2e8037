// The first tensor at which two fingerprints differ by more than rounding explains.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

Check check_fingerprints(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                         Comparison& comparison);

}  // namespace accelbench
