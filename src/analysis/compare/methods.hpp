// The ways of comparing, among which `compare_runs` chooses. Each adds to a comparison of sound runs of one
// kind.
#pragma once

#include "analysis/compare/checks.hpp"

namespace accelbench {

/// Every convergence check. Several references widen the margins to their spread.
void judge_convergence_run(const Runs& references, const RunFile& candidate, const CompareSettings& settings,
                           Comparison& comparison);

/// The convergence script's rule.
void judge_final_loss_only(const RunFile& reference, const RunFile& candidate,
                           const CompareSettings& settings, Comparison& comparison);

/// Two sets of at least two runs, each run with a seed of its own.
void judge_seeds(const Runs& references, const Runs& candidates, const CompareSettings& settings,
                 Comparison& comparison);

/// Adds a check that names the operations behind a difference in speed, if both runs were profiled.
void explain_gap(const RunFile& reference, const RunFile& candidate, Comparison& comparison);

/// Returns why the speeds do not compare, having added nothing; or else an empty text.
std::string judge_speed(const Runs& references, const Runs& candidates, std::optional<double> max_slowdown,
                        Comparison& comparison);

}  // namespace accelbench
