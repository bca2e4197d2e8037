// What a training run's model, tokeniser and data are on this machine.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "cli/training_options.hpp"
#include "data/model_companions.hpp"
#include "data/training_data.hpp"

namespace accelbench {

class TrainingInputs {
 public:
  /// Downloads what is named on the Hub. Every rank must call.
  TrainingInputs(const TrainingOptions& options, Ranks& ranks);

  /// Points a request for a model on the Hub at its files.
  void locate_model(JobRequest& request) const;

  /// As prepare_data, with text tokenised.
  TrainingData read_data(const Job& job, const HeldOutRequest& held_out, Warnings& warnings);

  /// After read_data(), and whole only with --save-model.
  const ModelCompanions& companions() const { return companions_; }

 private:
  const TrainingOptions& options_;
  std::filesystem::path model_snapshot_;
  std::filesystem::path tokeniser_folder_;  ///< of --tokeniser
  ModelCompanions companions_;
};

}  // namespace accelbench
