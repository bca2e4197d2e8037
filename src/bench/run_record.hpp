// The steps that a run is to take, and the record that it leaves.
#pragma once

#include <string>
#include <vector>

#include "bench/trainer.hpp"
#include "result/result.hpp"

namespace accelbench {

inline constexpr int64_t kMostSteps = 10'000'000;  ///< so that the result can still be read

/// A convergence run is all warm-up: it has no replicate.
struct RunPlan {
  int64_t untimed_steps = 0;  ///< counted from step 0
  int64_t replicates = 0;
  int64_t steps_per_replicate = 0;
  int64_t eval_every = 0;  ///< 0 is only at the end, as for the next two where they are on
  int64_t checkpoint_every = 0;
  int64_t parity_every = 0;  ///< 0 is off
  int64_t first_step = 0;    ///< those before it come from a checkpoint
  double duration_s = 0;     ///< of a burn-in, which adds replicates until that has passed

  int64_t total_steps() const { return untimed_steps + replicates * steps_per_replicate; }
  int64_t warmup_steps() const { return untimed_steps - first_step; }

  /// For continuing at `step`: a new warm-up, then as many replicates as still fit, or one shorter one.
  RunPlan continued_at(int64_t step) const;
};

using recorded::CheckpointSave;
using recorded::ParityFailure;
using recorded::Status;

struct Evaluation {
  int64_t steps_done;
  double loss;
};

/// What a checkpoint keeps of the run so far. Of a step, that is the loss and the gradient's norm.
struct History {
  std::vector<StepRecord> steps;
  std::vector<Evaluation> evaluations;
  recorded::Fingerprint fingerprint;
  std::optional<recorded::Audit> audit;

  std::vector<double> each_step(double StepRecord::* field) const;
};

/// From Trainer::expert_tokens(). A layer whose experts got none is left out.
std::vector<recorded::ExpertLoad> expert_load_of(const std::vector<std::vector<double>>& tokens);

struct RunRecord : History {
  Status status = Status::complete;
  std::string reason;  ///< why it is not complete
  int signal = 0;      ///< that interrupted it
  RunPlan plan;        ///< as it was followed since the last restore
  /// The wall time of each whole replicate, from idle devices to idle devices, without the pauses between
  /// steps.
  std::vector<double> replicate_seconds;
  recorded::Fingerprint isolated_fingerprint;
  std::vector<recorded::ExpertLoad> expert_load;

  std::optional<int64_t> resumed_from_step;
  std::optional<double> restore_seconds;
  std::vector<CheckpointSave> saves;
  int64_t parity_checks = 0;
  std::vector<ParityFailure> parity_failures;
};

}  // namespace accelbench
