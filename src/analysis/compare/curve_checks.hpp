// Judgements of two aligned curves. Each reports `fail` for a finding; the caller decides what that costs.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// The old script's rule: the means of the last losses differ by less than the threshold.
Check check_final_loss(const PairedSeries& loss, const CompareSettings& settings, Comparison& comparison);

/// `inconclusive` if the reference fell so little that a frozen model would pass that rule.
Check check_reference_learned(const PairedSeries& loss, const CompareSettings& settings);

/// Every point is within `margin`. `quantity` names the curve in a divergence.
Check check_each_point(const std::string& name, const std::string& quantity, const PairedSeries& curve,
                       double margin, Comparison& comparison);

/// One step's norm is noisy, so this bounds the mean gap over each window.
Check check_gradient_norms(const PairedSeries& norms, const CompareSettings& settings,
                           Comparison& comparison);

}  // namespace accelbench
