// Quality scores that a training log holds, such as BLEU.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// Adds a check if the runs log any score. One of known direction fails if it is worse by over the threshold.
void check_scores(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                  Comparison& comparison);

}  // namespace accelbench
