#include "bench/run.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "accelbench/error.hpp"
#include "bench/progress.hpp"
#include "bench/stop_signal.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

class Run {
 public:
  Run(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out, const TimedRegionObserver& observer)
      : trainer_(trainer),
        plan_(plan),
        held_out_(held_out),
        observer_(observer),
        progress_(plan.total_steps()) {}

  RunRecord run() && {
    try {
      train(plan_.untimed_steps, false);
      for (int64_t replicate = 0; replicate < plan_.replicates && is_going(); ++replicate) {
        const double seconds = train(plan_.steps_per_replicate, true);
        if (is_going()) record_.replicate_seconds.push_back(seconds);
      }
      if (record_.evaluations.empty() || record_.evaluations.back().steps_done != submitted_) evaluate();
    } catch (const RunFailed& failure) {
      stop(RunStatus::failed, failure.what());
    }
    return std::move(record_);
  }

 private:
  bool is_going() const { return record_.status == RunStatus::complete; }

  void stop(RunStatus status, std::string reason) {
    // A divergence that shows while an interrupted run drains is the more important fact.
    if (!is_going() && (status != RunStatus::diverged || record_.status == status)) return;
    record_.status = status;
    record_.reason = std::move(reason);
  }

  /// Runs `steps` steps, pausing for evaluations, and returns the seconds that the steps took.
  double train(int64_t steps, bool is_timed) {
    const int64_t end = submitted_ + steps;
    const int64_t every = plan_.eval_every;
    double seconds = 0;
    while (submitted_ < end && is_going()) {
      seconds += train_until(every > 0 ? std::min(end, (submitted_ / every + 1) * every) : end, is_timed);
      if (every > 0 && submitted_ % every == 0) evaluate();
    }
    return seconds;
  }

  double train_until(int64_t end, bool is_timed) {
    trainer_.synchronize();
    if (is_timed && observer_) observer_(true);
    const auto start = std::chrono::steady_clock::now();
    while (submitted_ < end && is_going()) {
      if (stop_signal() != 0) {
        stop(RunStatus::interrupted,
             concat("stopped by signal ", stop_signal(), " after ", submitted_, " steps"));
        break;
      }
      trainer_.submit_step();
      ++submitted_;
      collect();
    }
    trainer_.synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (is_timed && observer_) observer_(false);
    collect();
    return elapsed.count();
  }

  void collect() {
    for (const StepRecord& step : trainer_.take_finished()) {
      if (record_.status == RunStatus::diverged) return;
      if (!std::isfinite(step.loss) || !std::isfinite(step.grad_norm)) {
        const char* what = std::isfinite(step.loss) ? "gradient norm" : "loss";
        stop(RunStatus::diverged, concat("the ", what, " is not finite at step ", record_.steps.size()));
      }
      record_.steps.push_back(step);
      progress_.update(std::ssize(record_.steps), step.loss);
    }
  }

  void evaluate() {
    if (held_out_.count == 0 || !is_going()) return;
    const double loss = trainer_.evaluate(held_out_);
    record_.evaluations.push_back({submitted_, loss});
    if (!std::isfinite(loss))
      stop(RunStatus::diverged, concat("the held-out loss is not finite after ", submitted_, " steps"));
  }

  Trainer& trainer_;
  const RunPlan& plan_;
  const SampleRange& held_out_;
  const TimedRegionObserver& observer_;
  Progress progress_;
  RunRecord record_;
  int64_t submitted_ = 0;
};

}  // namespace

RunRecord run_training(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out,
                       const TimedRegionObserver& observer) {
  return Run(trainer, plan, held_out, observer).run();
}

}  // namespace accelbench
