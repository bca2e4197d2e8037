// Two logs, brought onto the steps that they share.
#pragma once

#include "analysis/logs/training_log.hpp"

namespace accelbench {

struct PairedSeries {
  std::vector<int64_t> steps;  ///< as the reference numbers them
  std::vector<double> reference;
  std::vector<double> candidate;

  void add(int64_t step, double reference_value, double candidate_value) {
    steps.push_back(step);
    reference.push_back(reference_value);
    candidate.push_back(candidate_value);
  }
};

struct AlignedLogs {
  /// Training losses where the two share some, else evaluation losses. Empty if they share neither.
  PairedSeries loss;
  bool loss_is_evaluation = false;
  PairedSeries grad_norm;
  PairedSeries eval_loss;
  /// How much is shared, such as "steps 1 to 60 of 100", if one log goes on for longer.
  std::string coverage;
  /// What was shifted, averaged or left out; or why nothing is shared.
  std::vector<std::string> notes;
};

/// Where one log averages over a longer interval than the other, the finer one is averaged to match.
AlignedLogs align_logs(const TrainingLog& reference, const TrainingLog& candidate);

}  // namespace accelbench
