// Whether a run got to its last step.
#pragma once

#include "analysis/logs/training_log.hpp"

namespace accelbench {

void note_early_end(TrainingLog& log, std::string how);

/// Follows the steps of a console's lines, in the file's order.
class LastStep {
 public:
  /// `done` counts the steps done, of `planned` if the log says.
  void see(int64_t done, std::optional<int64_t> planned);
  int64_t done() const { return done_; }
  /// A run is finished if no further line was due before its last step.
  void note_ending(TrainingLog& log) const;

 private:
  int64_t done_ = 0;
  int64_t interval_ = 1;
  std::optional<int64_t> planned_;
};

}  // namespace accelbench
