// Whether the curves could tell a frozen model from the reference.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// `inconclusive` if the references' loss fell by no more than `margin`, or than their own spread.
Check check_reference_learned(const RunFile& reference, const SharedCurves& curves, double margin,
                              const CompareSettings& settings);

}  // namespace accelbench
