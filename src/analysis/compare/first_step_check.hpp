// The first step comes before any update, so a gap there has few causes.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

Check check_first_step(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                       Comparison& comparison);

}  // namespace accelbench
