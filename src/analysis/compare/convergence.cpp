// Whether a run learned the same thing as its references.
#include <algorithm>

#include "analysis/compare/methods.hpp"
#include "analysis/compare/near_ties.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The candidate is held against each reference of its own seed, so a faulty one cannot widen its margins.
Check check_fingerprint_against(const Runs& references, const RunFile& candidate,
                                const CompareSettings& settings, Comparison& comparison) {
  std::optional<Check> worst;
  for (const RunFile* reference : references) {
    if (references.size() > 1 && !reference->has_seed_of(candidate)) continue;
    Check check = check_fingerprints(*reference, candidate, settings, comparison);
    if (references.size() > 1)
      check.detail = fmt::format("against {}, {}", reference->log.name, check.detail);
    if (!worst || check.outcome > worst->outcome) worst = std::move(check);
  }
  return worst.value_or(
      Check{"Fingerprint", Outcome::skipped, "no reference has one of the candidate's seed"});
}

/// A margin that the user gave stays as it is.
CompareSettings settings_for_single_steps(const RunFile& reference, CompareSettings settings) {
  if (!has_router(reference.result)) return settings;
  if (!settings.grad_margin)
    settings.grad_margin = CompareSettings::kMixtureWidening * CompareSettings::kGradMargin;
  if (settings.strict && !settings.loss_margin)
    settings.loss_margin = CompareSettings::kMixtureWidening * CompareSettings::kStrictLossMargin;
  return settings;
}

bool changed_its_weights(const RunFile& run) {
  return std::ranges::any_of(run.result.fingerprint, [](const auto& entry) {
    return entry.first.direction == Direction::update && entry.second.norm > 0;
  });
}

/// Two precisions can truly learn differently, which is then no fault of a device.
void explain_precisions(const RunFile& reference, const RunFile& candidate, Comparison& comparison) {
  const std::string first = reference.result.precision();
  const std::string second = candidate.result.precision();
  const auto failed = std::ranges::find(comparison.checks, Outcome::fail, &Check::outcome);
  if (first == second || first.empty() || second.empty() || failed == comparison.checks.end() ||
      failed->name == "Fingerprint" || failed->name == "Audit")
    return;
  failed->detail += fmt::format(
      ". The precisions differ ({} against {}), which alone can cause this; to judge the device, compare two "
      "{} runs",
      first, second, second);
}

}  // namespace

void judge_convergence_run(const Runs& references, const RunFile& candidate, const CompareSettings& settings,
                           Comparison& comparison) {
  const Runs runs = joined(references, {&candidate});
  const SharedCurves curves = share_curves(references, {&candidate}, settings, comparison);
  if (curves.loss.empty()) return;
  comparison.curves = curves.loss.means();
  comparison.figures["points"] = curves.loss.steps.size();

  // The first check that fails gives the reason, so those that name a cause come first.
  const Check fingerprint = check_fingerprint_against(references, candidate, settings, comparison);
  comparison.add(check_lengths(runs, settings));
  comparison.add(fingerprint);
  comparison.add(check_first_step(runs, curves, settings, comparison));
  comparison.add(check_final_loss(curves.loss, settings, comparison));
  const CompareSettings of_steps = settings_for_single_steps(*references.front(), settings);
  comparison.add(check_trajectory(curves, of_steps, comparison));
  comparison.add(check_gradient_norms(curves, of_steps, comparison));
  if (!curves.loss_is_evaluation) comparison.add(check_held_out(curves, settings, comparison));
  check_scores(runs, curves, settings, comparison);
  Check learning = check_reference_learned(*references.front(), curves, settings.threshold, settings);
  if (learning.outcome != Outcome::pass && fingerprint.outcome == Outcome::pass &&
      changed_its_weights(candidate))
    learning = {learning.name, Outcome::skipped,
                "the loss hardly fell, but the fingerprints show that the update is right"};
  comparison.add(learning);
  explain_precisions(*references.front(), candidate, comparison);
}

}  // namespace accelbench
