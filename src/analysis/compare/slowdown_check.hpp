// The gate on a ratio of speeds.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// Fails if the interval shows a slowdown of over `limit`, passes if it excludes one, and is otherwise
/// inconclusive. Each side had at least `runs` runs.
Check check_slowdown(const MeasuredRate& ratio, size_t runs, std::optional<double> limit);

}  // namespace accelbench
