// Steps that start again with each epoch, numbered through the whole run.
#pragma once

#include "analysis/logs/training_log.hpp"

namespace accelbench {

/// Give it the place of every loss, in any order; then settle it; then ask it for steps.
class EpochNumbering {
 public:
  void see(std::optional<double> epoch, int64_t step);
  /// Throws BadInput if the steps start again and an epoch is missing, since its length is then unknown.
  void settle(TrainingLog& log);

  bool restarts() const { return restarts_; }
  /// Whether some epoch was a fraction, such as 0.25.
  bool has_fractions() const { return has_fractions_; }
  int64_t step_in_run(std::optional<double> epoch, int64_t step) const;

 private:
  struct Steps {
    int64_t first;
    int64_t last;
    std::optional<int64_t> next_to_last = std::nullopt;
    int64_t before = 0;  ///< in all earlier epochs
  };

  std::map<double, Steps> epochs_;
  bool restarts_ = false;
  bool has_fractions_ = false;
};

}  // namespace accelbench
