// Which run is the reference of which.
#pragma once

#include "analysis/report/run.hpp"

namespace accelbench::report {

struct Pairing {
  std::vector<std::pair<const Run*, const Run*>> pairs;  ///< each has its reference first
  bool has_alternative = false;  ///< the names allow other pairs, and only the order of the files decided
};

/// Results pair by workload. Other files record none, so they pair by name if the names show several jobs,
/// and otherwise with the first file. Throws BadInput if the names could mean either of two pairings.
Pairing pair_runs(const Runs& runs);

}  // namespace accelbench::report
