// An earlier perf.csv, against which figures are judged.
#pragma once

#include "analysis/suite/gates.hpp"

namespace accelbench::suite {

struct Judgements {
  std::vector<std::optional<Judgement>> rows;  ///< nothing for a row that was not judged
  Strings
      lost_figures;  ///< "MODEL (METRIC)" for each that the script gave in the baseline and has no row for
};

class Baseline {
 public:
  /// Throws BadInput, also if the file has no figure to judge by.
  Baseline(const std::filesystem::path& path, double max_regression);

  /// Judges each of a script's rows that succeeded against the newest like it.
  Judgements judge_script(const Case& run, const CsvTable& measured) const;
  /// Compares `result` with the result of the newest row like this one, injected fault aside.
  Judgement judge_workload(const Case& run, Row row, const std::filesystem::path& result) const;

 private:
  CsvTable table_;
  std::filesystem::path folder_;
  double max_regression_;
};

}  // namespace accelbench::suite
