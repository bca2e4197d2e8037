// A run's progress on stderr: one live line on a terminal, a few plain lines in a log.
#pragma once

#include <chrono>
#include <cstdint>

namespace accelbench {

class Progress {
 public:
  explicit Progress(int64_t total_steps) : total_steps_(total_steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(int64_t steps_done, double loss);

 private:
  using Clock = std::chrono::steady_clock;

  int64_t total_steps_;
  int64_t steps_seen_ = 0;  ///< fewer than are done, in a run that was resumed
  Clock::time_point started_ = Clock::now();
  Clock::time_point first_step_ended_;
  Clock::time_point last_shown_;
};

}  // namespace accelbench
