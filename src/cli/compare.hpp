// The options that `report` shares with `compare`.
#pragma once

#include "analysis/compare/task_scores.hpp"
#include "cli/options.hpp"

namespace accelbench {

struct ConvergenceOptions : Options {
  CompareSettings rules;

  /// Throws BadInput if one of these options is set. One that did nothing would be a gate that cannot fail.
  void refuse_any(std::initializer_list<const char*> names, std::string_view reason) const;
  void refuse_checks_beyond_final_loss() const;
  /// Throws BadInput for an option that names or sets nothing in these files.
  void check_score_options(const std::vector<scoring::ScoreFile>& files) const;

 protected:
  void add_convergence_options();
};

}  // namespace accelbench
