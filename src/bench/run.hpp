// The loop of the two benchmarks.
#pragma once

#include <functional>

#include "bench/checkpoints/checkpoints.hpp"
#include "bench/run_record.hpp"

namespace accelbench {

struct RunContext {
  Ranks& ranks;
  Warnings& warnings;
  Topology topology;
  Checkpoints* checkpoints = nullptr;
  /// Told when the device starts and stops doing timed work.
  std::function<void(bool entering)> on_timed_region;
  /// Told whenever the record may have changed.
  std::function<void(const RunRecord&)> on_progress;
  std::optional<AuditRequest> audit;  ///< nothing with --no-audit
};

/// Trains until the plan is done, a loss or gradient is not finite, a stop is asked for, or the job fails.
/// All ranks stop after the same step.
RunRecord run_training(Trainer& trainer, const RunPlan& plan, const SampleRange& held_out,
                       const RunContext& context);

}  // namespace accelbench
