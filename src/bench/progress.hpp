// A run's progress on stderr: one live line on a terminal, a few plain lines in a log.
#pragma once

#include <cstdint>

#include "util/clock.hpp"

namespace accelbench {

class Progress {
 public:
  explicit Progress(int64_t total_steps) : total_steps_(total_steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(int64_t steps_done, double loss);

 private:
  int64_t total_steps_;
  int64_t steps_seen_ = 0;  ///< fewer than are done, in a run that was resumed
  double started_s_ = monotonic_seconds();
  double first_step_ended_s_ = 0;
  double last_shown_s_ = 0;
};

}  // namespace accelbench
