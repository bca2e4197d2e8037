// Curves over windows of points. Each window is numbered by its first step.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// `window` is from 1 to the number of points.
Curves moving_means(const Curves& curves, size_t window);

/// One for each block of `window` points; the last block ends with the curve.
Curves block_medians(const Curves& curves, size_t window);

/// For each moving mean, the standard error of the difference between the two sides.
std::vector<double> moving_standard_errors(const PairedSeries& pairs, size_t window);

}  // namespace accelbench
