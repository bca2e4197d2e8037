// Time as the device sees it: by events on a GPU, whose work runs behind the host, and by the clock on a CPU.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Event.h>

#include <chrono>

#include "bench/trainer.hpp"

namespace accelbench {

void synchronize(c10::Device device);

/// The time that `work` takes when it is queued back to back, after a call to warm up.
double median_seconds(c10::Device device, const std::function<void()>& work);

/// The marks between the phases of one step.
class Timeline {
 public:
  explicit Timeline(c10::Device device) : device_(device) {}

  void restart();
  /// What was queued since the last mark belongs to `phase`.
  void mark(Phase phase);

  /// Until the device has passed the last mark.
  void wait() const;
  /// After wait().
  PhaseSeconds seconds() const;
  /// Of each mark, in seconds since the first.
  std::vector<double> mark_times() const;

 private:
  struct Mark {
    Phase phase;
    std::chrono::steady_clock::time_point time;
    c10::Event event;
  };

  c10::Device device_;
  std::vector<Mark> marks_;  ///< kept from step to step, so that their events are made once
  size_t used_ = 0;
};

/// Marks a timeline whenever the phase changes. With none, it times nothing.
class PhaseClock {
 public:
  explicit PhaseClock(Timeline* timeline = nullptr) : timeline_(timeline) {}

  void enter(Phase phase);
  /// Calls `pending`, and counts the time for which that holds up the device as communication.
  void wait(const std::function<void()>& pending);

 private:
  Timeline* timeline_;
  Phase phase_ = Phase::data;
};

}  // namespace accelbench
