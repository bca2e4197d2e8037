// The runs of a history at which its speed, or what it learns, changed.
#pragma once

#include "analysis/report/run.hpp"

namespace accelbench::report {

struct TurningPoint {
  const Run* earlier;  ///< the last before the change
  const Run* later;
  std::string change;
};

/// Each takes the runs of one configuration, by date.
std::vector<TurningPoint> speed_changes(const Runs& history);
std::vector<TurningPoint> learning_changes(const Runs& history, const CompareSettings& settings);

/// What else differs between the two runs: the software, the machine and how the job was carried out.
std::string coinciding_changes(const TurningPoint& point);

}  // namespace accelbench::report
