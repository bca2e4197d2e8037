// The files that a training run leaves: its result, and the weights and tokens if they were asked for.
// Every rank has one, and only rank 0's writes.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "cli/outputs.hpp"
#include "cli/training_options.hpp"
#include "data/model_companions.hpp"

namespace accelbench {

class TrainingOutputs {
 public:
  /// Checks that all of them can be written, and moves earlier ones aside. An earlier model stays until the
  /// new one is saved.
  TrainingOutputs(const TrainingOptions& options, const TrainingRun& training, const SampleRange& samples,
                  const ModelCompanions& companions, const Ranks& ranks);

  /// Saves what a run that has ended made. A failure is logged and recorded in `training`, not thrown.
  void save_training(Trainer& trainer, const SampleRange& samples, TrainingRun& training) const;
  void report(const TrainingRun& training);

 private:
  const TrainingOptions& options_;
  const ModelCompanions& companions_;
  const Ranks& ranks_;
  std::optional<Outputs> outputs_;
};

}  // namespace accelbench
