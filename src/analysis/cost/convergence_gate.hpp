// Whether the offers learn the same thing, which comes before what they cost.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

namespace accelbench::cost {

struct ConvergenceGate {
  std::optional<Verdict> verdict;  ///< the worst; nothing if there were no files
  std::string reason = "no convergence results were given";
  std::vector<std::string> files;
  std::vector<Platform> platforms;  ///< of the runs
  std::vector<Platform> unchecked;  ///< those of the offers in the verdict that none of the runs covers
};

/// Each file is an output of `compare`, or a run. The first run is the others' reference.
/// Throws BadInput for files that can give no verdict.
ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files,
                                  std::vector<std::string>& warnings);

}  // namespace accelbench::cost
