// Running one case, and turning whatever became of it into rows of perf.csv.
#pragma once

#include "analysis/suite/baseline.hpp"
#include "analysis/suite/node.hpp"
#include "analysis/suite/results_folder.hpp"

namespace accelbench::suite {

struct Attempt {
  const Case* run;
  CsvTable measured;      ///< never without a row
  std::string failure;    ///< empty if every row succeeded
  bool is_wrong = false;  ///< it failed by what it computed, and not for want of a working machine
  bool has_injected_fault = false;
  bool is_resumed = false;
  Judgements judged;
};

struct Runner {
  Node node;
  ResultsFolder folder;
  bool is_live = false;
  StopSignal stop;

  Strings command(const Case& run) const;
  /// A failure of the case is in the attempt, and is not thrown.
  Attempt attempt(const Case& run) const;
};

}  // namespace accelbench::suite
