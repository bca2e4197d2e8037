// Judging a workload as `compare` does, from its result file and the baseline's.
#pragma once

#include <filesystem>

#include "analysis/suite/baseline.hpp"

namespace accelbench::suite {

/// A baseline's row, and where to look for the result that it came from.
struct EarlierRun {
  const Row& row;
  size_t repeats;  ///< rows before it with the very same figure, as reruns on one device give
  std::filesystem::path folder;
};

/// Gives the gate and the note. It is inconclusive if the earlier run's result is not in that folder.
Judgement compare_results(const Case& run, const EarlierRun& earlier, const std::filesystem::path& result,
                          double max_regression);

}  // namespace accelbench::suite
