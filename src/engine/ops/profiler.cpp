#include "engine/ops/backend_stack.hpp"

namespace accelbench {

void Profiler::set_step(std::optional<int64_t> step) {
  step_.reset();
  if (!step) return;
  if (!first_step_) first_step_ = step;
  const int64_t steps_run = *step - *first_step_;
  if (steps_run < execution_.first_profiled_step || steps_run >= execution_.profiled_until) return;
  // A step that is run again after a restore is profiled only the first time.
  if (!spans_.empty() && *step <= spans_.back().step) return;
  if (spans_.empty()) timeline_.restart();
  step_ = step;
}

void Profiler::run(Op& op) {
  if (!step_) return inner_.run(op);
  timeline_.mark(Phase::data);
  inner_.run(op);
  timeline_.mark(Phase::data);
  spans_.push_back({profile_name(op), site_of(op).layer, *step_, flops_of(op), bytes_of(op)});
}

std::vector<OperationSpan> Profiler::read() const {
  if (spans_.empty()) return {};
  timeline_.wait();
  const std::vector<double> times = timeline_.mark_times();
  std::vector<OperationSpan> spans = spans_;
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i].start_s = times[2 * i + 1];
    spans[i].seconds = times[2 * i + 2] - times[2 * i + 1];
  }
  return spans;
}

}  // namespace accelbench
