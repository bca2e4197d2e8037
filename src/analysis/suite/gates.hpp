// Judging a run against the baseline: a script by its figure, and a workload as `compare` does.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/suite/csv_table.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

struct Judgement {
  Verdict verdict = Verdict::not_comparable;  ///< `fail` is a regression
  std::string note;
  std::filesystem::path baseline_result;  ///< the file that a workload was compared with
  std::optional<double> baseline;
  std::optional<double> change;
};

/// Which way a metric improves, by its name.
Better better_way(const std::string& metric);
/// (figure - baseline) / |baseline|, and NaN if `row` has no figure.
double relative_change(const Row& earlier, const Row& row);

/// A baseline's row, and where to look for the result that it came from.
struct EarlierRun {
  const Row& row;
  size_t repeats;  ///< rows before it with the very same figure, as reruns on one device give
  std::filesystem::path folder;
};

/// Each gives the verdict and the note. A workload is inconclusive if the earlier run's result is not found.
Judgement judge_figure(const Case& run, const Row& earlier, const Row& row, double max_regression);
Judgement judge_result(const Case& run, const EarlierRun& earlier, const std::filesystem::path& result,
                       double max_regression);

}  // namespace accelbench::suite
