// The checks that make up a comparison. Each records its figures and first divergence in `comparison`.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// Why the workloads do not compare, or nothing. Several runs on a side may differ in their seeds.
std::string workload_refusal(const Runs& runs);
/// Says what logs leave unknown of their workloads, and where the recipes that they do record differ.
void warn_of_recipes(const Runs& runs, Comparison& comparison);

/// `inconclusive` if a run stops before its own last step, another run's, or `settings.steps`.
Check check_lengths(const Runs& runs, const CompareSettings& settings);
/// Only what the log says of its first `steps` steps.
TrainingLog first_steps_of(TrainingLog log, int64_t steps);

/// Finds the first tensor at which two fingerprints differ by more than rounding explains.
Check check_fingerprints(const RunFile& reference, const RunFile& candidate, const CompareSettings& settings,
                         Comparison& comparison);

/// The first step comes before any update, so a gap there has few causes.
Check check_first_step(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                       Comparison& comparison);

/// The means of the last losses.
Check check_final_loss(const Curves& loss, const CompareSettings& settings, Comparison& comparison);

/// The moving means of the losses, and each single loss if the settings give a margin for that.
Check check_trajectory(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison);

Check check_held_out(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison);

Check check_gradient_norms(const SharedCurves& curves, const CompareSettings& settings,
                           Comparison& comparison);

/// Adds a check if the runs log any score, such as BLEU. One of known direction fails if it is worse by over
/// the threshold.
void check_scores(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                  Comparison& comparison);

/// Whether the curves could tell a frozen model from the reference: `inconclusive` if the references' loss
/// fell by no more than `margin`, or than their own spread.
Check check_reference_learned(const RunFile& reference, const SharedCurves& curves, double margin,
                              const CompareSettings& settings);

struct EquivalenceTest {
  double margin;
  double floor;    ///< as `loss_floor` gives it
  bool is_paired;  ///< whether run i of each side has the same seed
};

/// Two one-sided tests at each point. `quantity` is loss or eval_loss. Each side has at least two runs.
Check check_equivalence(const std::string& quantity, const Curves& curves, const EquivalenceTest& test,
                        Comparison& comparison);

/// Fails if the interval shows a slowdown of over `limit`, passes if it excludes one, and is otherwise
/// inconclusive. `ratio` has a noise.
Check judge_slowdown(const MeasuredRate& ratio, double limit);
/// The same, with what would settle it. Each side had at least `runs` runs, which were accelbench's or else
/// other tools' logs.
Check check_slowdown(const MeasuredRate& ratio, size_t runs, std::optional<double> limit, bool are_ours);

}  // namespace accelbench
