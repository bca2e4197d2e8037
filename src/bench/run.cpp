#include "bench/run.hpp"

#include <algorithm>
#include <cmath>

#include "bench/progress.hpp"
#include "bench/ranks/parity.hpp"
#include "bench/stop_signal.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Thrown once the trainer and the record are back at a checkpoint.
struct RolledBack : std::exception {};

class Run {
 public:
  Run(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out, const RunContext& context)
      : trainer_(trainer),
        plan_(plan),
        held_out_(held_out),
        context_(context),
        progress_(plan.total_steps(), plan.duration_s) {
    record_.plan = plan;
  }

  RunRecord run() && {
    try {
      if (plan_.total_steps() > 0) {
        audit();
        add_sketches(record_.isolated_fingerprint, trainer_.isolated_fingerprint());
      }
      if (context_.checkpoints != nullptr && context_.checkpoints->resumes() && restore())
        record_.resumed_from_step = submitted_;
      progress_.restart();
      while (!follow_plan()) continue;
      add_sketches(record_.fingerprint, trainer_.fingerprint());
      record_.expert_load = expert_load_of(trainer_.expert_tokens());
    } catch (const RunFailed& failure) {
      stop(Status::failed, context_.ranks.announce(failure));
    }
    return std::move(record_);
  }

 private:
  bool is_going() const { return record_.status == Status::complete; }
  bool is_due(int64_t every) const { return every > 0 && submitted_ > 0 && submitted_ % every == 0; }

  void tell_progress() const {
    if (context_.on_progress) context_.on_progress(record_);
  }

  void stop(Status status, std::string reason) {
    // What goes wrong while an interrupted run drains and saves is the more important fact.
    if (!is_going() && record_.status != Status::interrupted) return;
    record_.status = status;
    record_.reason = std::move(reason);
  }

  /// False if it was rolled back on the way.
  bool follow_plan() {
    const RunPlan rest = record_.plan;
    try {
      pause(/*is_last=*/false);
      train(rest.warmup_steps(), false);
      if (rest.duration_s > 0) {
        burn_in();
      } else {
        for (int64_t replicate = 0; replicate < rest.replicates && is_going(); ++replicate) time_replicate();
      }
      pause(/*is_last=*/true);
      return true;
    } catch (const RolledBack&) {
      return false;
    }
  }

  void time_replicate() {
    const double seconds = train(record_.plan.steps_per_replicate, true);
    if (is_going()) record_.replicate_seconds.push_back(seconds);
  }

  /// The audits come between replicates, and their time is no part of the duration.
  void burn_in() {
    constexpr double kMostSecondsUnaudited = 900;
    const double interval_s = std::min(plan_.duration_s / 4, kMostSecondsUnaudited);
    double elapsed_s = 0;
    double audited_s = 0;
    for (bool is_over = false; !is_over;) {
      time_replicate();
      if (!is_going()) return;
      // All ranks go by the first one's clock.
      elapsed_s += context_.ranks.exchange(record_.replicate_seconds.back()).front().get<double>();
      is_over = (elapsed_s >= plan_.duration_s && submitted_ >= plan_.total_steps()) ||
                submitted_ + plan_.steps_per_replicate > kMostSteps;
      if (!is_over && elapsed_s < audited_s + interval_s) continue;
      audit();
      audited_s = elapsed_s;
    }
  }

  void audit() {
    if (!context_.audit) return;
    AuditRequest request = *context_.audit;
    request.is_stop_asked = [] { return stop_signal() != 0; };
    const bool has_failed = record_.audit && record_.audit->has_failed();
    if (has_failed) request.reproducer.clear();
    const std::optional<recorded::Audit> found = trainer_.audit(request);
    if (!found) return;
    if (found->has_failed() && !has_failed) context_.warnings.add(found->text());
    (record_.audit ? *record_.audit : record_.audit.emplace()).add(*found);
    tell_progress();
  }

  /// Runs `steps` steps with the pauses that fall due, and returns the seconds that the steps took.
  double train(int64_t steps, bool is_timed) {
    const int64_t end = submitted_ + steps;
    double seconds = 0;
    while (submitted_ < end && is_going()) {
      int64_t next_pause = end;
      for (const int64_t every : {plan_.eval_every, plan_.checkpoint_every, plan_.parity_every}) {
        if (every > 0) next_pause = std::min(next_pause, (submitted_ / every + 1) * every);
      }
      seconds += train_until(next_pause, is_timed);
      pause(/*is_last=*/false);
    }
    return seconds;
  }

  double train_until(int64_t end, bool is_timed) {
    const auto observe = [&](bool entering) {
      if (is_timed && context_.on_timed_region) context_.on_timed_region(entering);
    };
    trainer_.synchronize();
    observe(true);
    const double started_s = monotonic_seconds();
    while (submitted_ < end && is_going()) {
      // Ranks get a signal at different moments, so they go by the word that a step has carried to all.
      if (is_stop_asked_ || (context_.ranks.count() == 1 && stop_signal() != 0)) {
        record_.signal = std::ranges::max(context_.ranks.exchange(stop_signal()));
        stop(Status::interrupted,
             fmt::format("stopped by signal {} after {} steps", record_.signal, submitted_));
        break;
      }
      trainer_.submit_step([] { return stop_signal() != 0; });
      ++submitted_;
      collect();
    }
    trainer_.synchronize();
    const double seconds = monotonic_seconds() - started_s;
    observe(false);
    collect();
    return seconds;
  }

  void collect() {
    for (const StepRecord& step : trainer_.take_finished()) {
      if (record_.status == Status::diverged) return;
      if (!std::isfinite(step.loss) || !std::isfinite(step.grad_norm)) {
        const char* what = std::isfinite(step.loss) ? "gradient norm" : "loss";
        stop(Status::diverged, fmt::format("the {} is not finite at step {}", what, record_.steps.size()));
      }
      is_stop_asked_ = is_stop_asked_ || step.is_stop_asked;
      record_.steps.push_back(step);
      tell_progress();
      progress_.update(std::ssize(record_.steps), step.loss);
    }
  }

  /// What happens between steps. None of it happens twice after one step.
  void pause(bool is_last) {
    const auto can_save = [&] { return is_going() || record_.status == Status::interrupted; };
    const bool saves = context_.checkpoints != nullptr && (is_last || is_due(plan_.checkpoint_every));
    // So a checkpoint never holds what a faulty replica did.
    if (plan_.parity_every > 0 && can_save() && (is_last || saves || is_due(plan_.parity_every)))
      check_parity();
    if (is_going() && (is_last || is_due(plan_.eval_every))) evaluate();
    if (saves && can_save() && saved_ != submitted_) {
      add_sketches(record_.fingerprint, trainer_.fingerprint());
      record_.saves.push_back(context_.checkpoints->save(trainer_, record_));
      saved_ = submitted_;
    }
    tell_progress();
  }

  void evaluate() {
    if (held_out_.count == 0) return;
    if (!record_.evaluations.empty() && record_.evaluations.back().steps_done == submitted_) return;
    const double loss = trainer_.evaluate(held_out_);
    record_.evaluations.push_back({submitted_, loss});
    if (!std::isfinite(loss))
      stop(Status::diverged, fmt::format("the held-out loss is not finite after {} steps", submitted_));
  }

  void check_parity() {
    constexpr size_t kMostRollbacks = 3;
    if (std::exchange(compared_, submitted_) == submitted_) return;
    const std::vector<Json> digests = context_.ranks.exchange(trainer_.state_digest());
    const Disagreement found = find_disagreement({digests.begin(), digests.end()}, context_.topology);
    ++record_.parity_checks;
    if (found.ranks.empty()) return;

    const std::string finding = fmt::format("after {} steps, {}", submitted_, found.text());
    ParityFailure& failure = record_.parity_failures.emplace_back(ParityFailure{submitted_, found.ranks});
    if (record_.parity_failures.size() > kMostRollbacks)
      throw SharedFailure(fmt::format("{}; {} restores have not cured it", finding, kMostRollbacks));
    if (context_.checkpoints == nullptr || !restore())
      throw SharedFailure(finding + "; there is no checkpoint to go back to");
    failure.restored_step = submitted_;
    if (plan_.replicates > 0 && record_.plan.replicates == 0)
      throw SharedFailure(finding + "; the last checkpoint leaves nothing to time after a warm-up");
    context_.warnings.add(fmt::format("{}; the run went back to step {}", finding, submitted_));
    throw RolledBack();
  }

  bool restore() {
    std::optional<History> history = context_.checkpoints->restore(trainer_);
    if (!history) return false;
    // A failure counts whether it came before the checkpoint or since.
    if (!history->audit || !history->audit->has_failed()) history->audit = record_.audit;
    static_cast<History&>(record_) = std::move(*history);
    submitted_ = saved_ = compared_ = std::ssize(record_.steps);
    record_.plan = plan_.continued_at(submitted_);
    record_.replicate_seconds.clear();
    if (record_.plan.replicates > 0) {
      context_.warnings.add(
          fmt::format("only steps since the restore are timed: {} of {} replicates, of {} steps",
                      record_.plan.replicates, plan_.replicates, record_.plan.steps_per_replicate));
    }
    record_.restore_seconds = context_.checkpoints->restore_seconds();
    return true;
  }

  Trainer& trainer_;
  const RunPlan& plan_;
  const SampleRange& held_out_;
  const RunContext& context_;
  Progress progress_;
  RunRecord record_;
  int64_t submitted_ = 0;
  int64_t saved_ = 0;
  int64_t compared_ = 0;
  bool is_stop_asked_ = false;
};

}  // namespace

RunRecord run_training(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out,
                       const RunContext& context) {
  return Run(trainer, plan, held_out, context).run();
}

}  // namespace accelbench
