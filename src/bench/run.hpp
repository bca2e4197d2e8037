// The loops of the two benchmarks, and the record that they leave.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "bench/trainer.hpp"

namespace accelbench {

enum class RunStatus { complete, diverged, interrupted, failed };
template <>
inline constexpr auto kNames<RunStatus> = std::array{"complete", "diverged", "interrupted", "failed"};

struct Evaluation {
  int64_t steps_done;
  double loss;
};

struct RunRecord {
  RunStatus status = RunStatus::complete;
  std::string reason;  ///< why it is not complete
  std::vector<StepRecord> steps;
  std::vector<Evaluation> evaluations;
  /// The wall time of each whole replicate, from idle device to idle device, without evaluations.
  std::vector<double> replicate_seconds;
};

/// A convergence run is all warm-up: it has no replicate.
struct RunPlan {
  int64_t untimed_steps = 0;
  int64_t replicates = 0;
  int64_t steps_per_replicate = 0;
  int64_t eval_every = 0;  ///< 0 is only at the end

  int64_t total_steps() const { return untimed_steps + replicates * steps_per_replicate; }
};

/// Told when the device starts and stops doing timed work.
using TimedRegionObserver = std::function<void(bool entering)>;

/// Trains until the plan is done, a loss or gradient is not finite, a stop is asked for, or the engine fails.
RunRecord run_training(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out,
                       const TimedRegionObserver& observer = {});

}  // namespace accelbench
