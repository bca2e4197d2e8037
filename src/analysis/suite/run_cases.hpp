// A whole suite: each case run or recalled, judged, and recorded.
#pragma once

#include <optional>
#include <vector>

#include "analysis/suite/summary.hpp"

namespace accelbench::suite {

Summary run_cases(const std::vector<Case>& cases, const Runner& runner, const InputFinder& inputs,
                  const std::optional<Baseline>& baseline, bool resumes);

}  // namespace accelbench::suite
