#include "engine/timing.hpp"

#include <ATen/DeviceAccelerator.h>

#include <algorithm>

#include "result/statistics.hpp"

namespace accelbench {
namespace {

/// Events of the default flag cannot be timed. LibTorch renamed the other.
template <typename Flag>
constexpr Flag timed_flag() {
  if constexpr (requires { Flag::TIMING; }) {
    return Flag::TIMING;
  } else {
    return Flag::BACKEND_DEFAULT;
  }
}

}  // namespace

void synchronize(c10::Device device) {
  if (!device.is_cpu()) at::accelerator::synchronizeDevice(device.index());
}

double median_seconds(c10::Device device, const std::function<void()>& work) {
  constexpr double kRoundSeconds = 0.03;
  constexpr int kRounds = 3;
  Timeline timeline(device);
  const auto seconds_each = [&](int64_t calls) {
    timeline.restart();
    for (int64_t call = 0; call < calls; ++call) work();
    timeline.mark(Phase::data);
    timeline.wait();
    return timeline.seconds().front() / static_cast<double>(calls);
  };
  work();
  const auto calls = static_cast<int64_t>(std::clamp(kRoundSeconds / seconds_each(1), 1.0, 1000.0));
  std::vector<double> rounds(kRounds);
  for (double& seconds : rounds) seconds = seconds_each(calls);
  return median(rounds);
}

void Timeline::restart() {
  used_ = 0;
  mark(Phase::data);
}

void Timeline::mark(Phase phase) {
  if (used_ == marks_.size())
    marks_.push_back({phase, {}, c10::Event(device_.type(), timed_flag<c10::EventFlag>())});
  Mark& mark = marks_[used_++];
  mark.phase = phase;
  if (device_.is_cpu()) {
    mark.time = std::chrono::steady_clock::now();
  } else {
    mark.event.record(at::accelerator::getCurrentStream(device_.index()));
  }
}

void Timeline::wait() const {
  if (!device_.is_cpu()) marks_[used_ - 1].event.synchronize();
}

std::vector<double> Timeline::mark_times() const {
  std::vector<double> times(used_);
  for (size_t i = 1; i < used_; ++i) {
    const Mark& from = marks_[i - 1];
    const Mark& to = marks_[i];
    times[i] = times[i - 1] + (device_.is_cpu() ? std::chrono::duration<double>(to.time - from.time).count()
                                                : from.event.elapsedTime(to.event) / 1e3);
  }
  return times;
}

PhaseSeconds Timeline::seconds() const {
  const std::vector<double> times = mark_times();
  PhaseSeconds sums{};
  for (size_t i = 1; i < used_; ++i) sums[static_cast<size_t>(marks_[i].phase)] += times[i] - times[i - 1];
  return sums;
}

void PhaseClock::enter(Phase phase) {
  if (timeline_ != nullptr && phase != phase_) timeline_->mark(phase_);
  phase_ = phase;
}

void PhaseClock::wait(const std::function<void()>& pending) {
  const Phase interrupted = phase_;
  enter(Phase::communication);
  pending();
  enter(interrupted);
}

}  // namespace accelbench
