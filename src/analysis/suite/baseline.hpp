// Judging figures against an earlier perf.csv.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/suite/csv_table.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

struct Judgement {
  enum class Gate { pass, regression, not_comparable, inconclusive };

  Gate gate = Gate::not_comparable;
  std::optional<double> baseline;
  std::optional<double> change;  ///< (figure - baseline) / |baseline|
  std::string note;
  std::filesystem::path baseline_result;  ///< the file that a workload was compared with
};

class Baseline {
 public:
  /// Throws BadInput, also if the file has no figure to judge by.
  Baseline(const std::filesystem::path& path, double max_regression);

  /// One for each of a script's rows that succeeded, against the newest like it.
  std::vector<std::optional<Judgement>> judge(const Case& run, const CsvTable& measured) const;
  /// The verdict of `compare` on `result` and the result of the newest row like this one, planted fault
  /// aside.
  Judgement judge_workload(const Case& run, Row row, const std::filesystem::path& result) const;
  /// "MODEL (METRIC)" for each figure that the run gave in the baseline and has no row for now.
  Words lost_figures(const Case& run, const CsvTable& measured) const;

 private:
  CsvTable table_;
  std::filesystem::path folder_;
  double max_regression_;
};

}  // namespace accelbench::suite
