// Judgements of a candidate's curves against its references'. Each records its figures in `comparison`.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// The means of the last losses.
Check check_final_loss(const Curves& loss, const CompareSettings& settings, Comparison& comparison);

/// The moving means of the losses, and each single loss if the settings give a margin for that.
Check check_trajectory(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison);

Check check_held_out(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison);

Check check_gradient_norms(const SharedCurves& curves, const CompareSettings& settings,
                           Comparison& comparison);

}  // namespace accelbench
