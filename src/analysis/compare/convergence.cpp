// Whether two runs of one workload learned the same thing.
#include "analysis/compare/comparison.hpp"
#include "analysis/compare/curve_checks.hpp"
#include "analysis/compare/fingerprint_check.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// Why two result files cannot be compared, or nothing.
std::string result_file_refusal(const RunFile& reference, const RunFile& candidate) {
  if (reference.origin == Origin::ours && candidate.origin == Origin::ours) {
    std::vector<Difference> found =
        differences(defining_fields(reference.workload), defining_fields(candidate.workload), "workload");
    if (found.empty())
      found = differences(reference.workload["digest"], candidate.workload["digest"], "workload.digest");
    if (!found.empty()) return "the workloads differ in " + describe(found);
  }
  return length_refusal(reference, candidate);
}

void warn_of_unverified_workload(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  const RunFile& silent = reference.origin == Origin::ours ? candidate : reference;
  comparison.warn(concat("could not verify that the model, weights, data, seed and optimiser are the same: ",
                         silent.log.name, " (", silent.log.format, ") does not record them all"));
  for (const auto& [key, value] : reference.log.recipe) {
    const auto other = candidate.log.recipe.find(key);
    if (other != candidate.log.recipe.end() && other->second != value)
      comparison.warn(concat("the recipes differ in ", key, " (", value, " against ", other->second, ")"));
  }
}

Check check_held_out(const RunFile& reference, const RunFile& candidate, const AlignedLogs& aligned,
                     const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Held-out loss";
  if (aligned.eval_loss.steps.empty()) return {name, Outcome::skipped, "the files share none"};
  const bool are_both_ours = reference.origin == Origin::ours && candidate.origin == Origin::ours;
  if (are_both_ours && reference.held_out_samples != candidate.held_out_samples)
    return {name, Outcome::skipped, "the runs held out different samples"};
  return check_each_point(name, "eval_loss", aligned.eval_loss, settings.loss_margin, comparison);
}

}  // namespace

Comparison compare_convergence(const RunFile& reference, const RunFile& candidate,
                               const CompareSettings& settings) {
  Comparison comparison{.kind = "convergence",
                        .is_strict = settings.strict,
                        .reference = {reference.label()},
                        .candidate = {candidate.label()},
                        .unit = reference.log.unit};
  note_setups(reference, candidate, comparison);
  if (!check_soundness({&reference, &candidate}, comparison)) return comparison;
  if (reference.origin != Origin::log && candidate.origin != Origin::log)
    comparison.refusal = result_file_refusal(reference, candidate);
  if (!comparison.refusal.empty()) return comparison;

  AlignedLogs aligned = align_logs(reference.log, candidate.log);
  if (aligned.loss.steps.empty()) {
    comparison.refusal = concat("the files share no step with a loss", aligned.notes.empty() ? "" : ": ",
                                join(aligned.notes, "; "));
    return comparison;
  }
  if (reference.origin != Origin::ours || candidate.origin != Origin::ours) {
    warn_of_unverified_workload(reference, candidate, comparison);
    for (const std::string& note : aligned.notes) comparison.warn(note);
  }
  comparison.coverage = aligned.coverage;
  comparison.curve_name = aligned.loss_is_evaluation ? "evaluation loss" : "training loss";
  comparison.figures["points"] = aligned.loss.steps.size();
  comparison.checks.push_back(check_final_loss(aligned.loss, settings, comparison));

  const auto add_strict = [&](Check check) {
    if (!settings.strict && (check.outcome == Outcome::fail || check.outcome == Outcome::inconclusive))
      check.outcome = Outcome::warning;
    comparison.checks.push_back(std::move(check));
  };
  add_strict(check_fingerprints(reference, candidate, settings, comparison));
  add_strict(check_each_point("Trajectory", aligned.loss_is_evaluation ? "eval_loss" : "loss", aligned.loss,
                              settings.loss_margin, comparison));
  add_strict(check_gradient_norms(aligned.grad_norm, settings, comparison));
  if (!aligned.loss_is_evaluation)
    add_strict(check_held_out(reference, candidate, aligned, settings, comparison));
  add_strict(check_reference_learned(aligned.loss, settings));
  comparison.curves = std::move(aligned.loss);
  return comparison;
}

}  // namespace accelbench
