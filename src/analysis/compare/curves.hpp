// The curves of several runs, at the points that they all have.
#pragma once

#include <map>

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// One quantity.
struct Curves {
  std::vector<int64_t> steps;
  std::vector<std::vector<double>> references;  ///< for each run, its value at each step
  std::vector<std::vector<double>> candidates;

  bool empty() const { return steps.empty(); }
  /// The mean of each side.
  PairedSeries means() const;
  /// Each curve passed through `change`, which gives a value for each of `new_steps`.
  template <typename Change>
  Curves transformed(std::vector<int64_t> new_steps, Change change) const {
    Curves changed{std::move(new_steps), {}, {}};
    for (const std::vector<double>& run : references) changed.references.push_back(change(run));
    for (const std::vector<double>& run : candidates) changed.candidates.push_back(change(run));
    return changed;
  }
};

struct SharedCurves {
  /// Training losses where the runs share some, else evaluation losses. Empty if they share neither.
  Curves loss;
  bool loss_is_evaluation = false;
  /// Whether the first loss is that of the first step alone, which comes before any update.
  bool has_first_step = false;
  Curves grad_norm;  ///< without the steps that fp16 skipped
  Curves eval_loss;  ///< empty if the runs held out different samples
  /// Each score at its last evaluation.
  std::map<std::string, Curves> scores;

  const char* loss_name() const { return loss_is_evaluation ? "eval_loss" : "loss"; }
};

/// Keeps to `settings.steps`. Sets the comparison's unit, coverage and curve name. If the workloads differ or
/// no loss is shared, it sets the refusal and `loss` is empty.
SharedCurves share_curves(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                          Comparison& comparison);

}  // namespace accelbench
