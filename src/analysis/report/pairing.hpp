// Which run is the reference of which.
#pragma once

#include <utility>
#include <vector>

#include "analysis/report/run.hpp"

namespace accelbench::report {

/// Each pair has its reference first. Our results pair by workload. Other files record none, so they pair by
/// name if the names show several jobs, and otherwise with the first file.
std::vector<std::pair<const Run*, const Run*>> pair_runs(const Runs& learners);

}  // namespace accelbench::report
