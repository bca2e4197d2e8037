// The expected course of a job on machines that are taken away at random.
#pragma once

#include "analysis/cost/offer.hpp"

namespace accelbench::cost {

struct SpotRun {
  double interval_hours = 0;  ///< of work between saves
  double best_interval_hours = 0;
  double preemptions = 0;
  double saving_hours = 0;
  double lost_hours = 0;  ///< work and saves that a preemption cut short
  double restart_hours = 0;
  double waiting_hours = 0;  ///< not billed

  double billed_overhead_hours() const { return saving_hours + lost_hours + restart_hours; }
};

/// Exact for Poisson preemptions, which also strike saves and restarts. May be infinite.
SpotRun expected_spot_run(const Terms& terms, double work_hours);

}  // namespace accelbench::cost
