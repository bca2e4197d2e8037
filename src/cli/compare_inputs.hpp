// The files of `compare`, read and sorted into the reference's and the candidate's.
#pragma once

#include "analysis/compare/serving_speeds.hpp"
#include "analysis/compare/task_scores.hpp"

namespace accelbench {

struct ComparedSide {
  std::vector<RunFile> runs;
  std::vector<scoring::ScoreFile> scores;
  std::vector<serving::Results> served;

  /// `column` and `pattern` are read_run_file's.
  void add(const std::string& file, const std::string& column, const std::string& pattern);
};

using ComparedSides = std::array<ComparedSide, 2>;

/// Two runs and two score files in any order, of which the first of each kind is the reference. Nothing for
/// any other files.
std::optional<ComparedSides> split_by_kind(ComparedSide all);

/// One verdict on the runs and the scores. Throws BadInput unless each file has its like on the other side.
Comparison compare_sides(const ComparedSides& sides, const CompareSettings& settings);

}  // namespace accelbench
