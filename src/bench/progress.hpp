// A run's progress on stderr: one live line on a terminal, a few plain lines in a log.
#pragma once

#include <cstdint>

#include "util/clock.hpp"

namespace accelbench {

class Progress {
 public:
  /// With a duration, the run goes on until that has passed.
  Progress(int64_t total_steps, double duration_s) : total_steps_(total_steps), duration_s_(duration_s) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// What came before is no part of the first step.
  void restart() { started_s_ = monotonic_seconds(); }
  void update(int64_t steps_done, double loss);

 private:
  int64_t total_steps_;
  double duration_s_;
  int64_t steps_seen_ = 0;  ///< fewer than are done, in a run that was resumed
  double started_s_ = monotonic_seconds();
  double first_step_ended_s_ = 0;
  double last_shown_s_ = 0;
};

}  // namespace accelbench
