#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/gaps.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A short curve gets a shorter window, so that the window cannot hide a gap.
size_t smoothing_window(const Curves& curves, const CompareSettings& settings) {
  return std::clamp<size_t>(curves.steps.size() / 4, 1, settings.window);
}

/// Near zero a batch's loss is that of the few tokens that are still wrong, and healthy runs differ in which
/// those are. So there the margin also allows for the scatter of the differences, up to a point.
Gaps smoothed_loss_gaps(const Curves& loss, size_t window, double threshold) {
  constexpr double kStandardErrors = 3;
  constexpr double kMostWidening = 5;
  const double floor = loss_floor(loss);
  Gaps smoothed(moving_means(loss, window), threshold, floor);
  const std::vector<double> errors = moving_standard_errors(loss.means(), window);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (!(std::abs(smoothed.means.reference[i]) < floor)) continue;
    smoothed.margins[i] = std::max(smoothed.margins[i],
                                   std::min(kStandardErrors * errors[i] / floor, kMostWidening * threshold));
  }
  return smoothed;
}

/// The norms at the steps whose loss is above its floor. Below it, they too are those of a few tokens.
Curves norms_above_loss_floor(const SharedCurves& curves) {
  const std::vector<int64_t>& steps = curves.loss.steps;
  const double floor = loss_floor(curves.loss);
  std::vector<size_t> kept;
  std::vector<int64_t> kept_steps;
  for (size_t i = 0, loss = 0; i < curves.grad_norm.steps.size(); ++i) {
    while (loss + 1 < steps.size() && steps[loss] < curves.grad_norm.steps[i]) ++loss;
    if (curves.loss.references.front()[loss] >= floor)
      kept_steps.push_back(curves.grad_norm.steps[kept.emplace_back(i)]);
  }
  return curves.grad_norm.transformed(kept_steps, [&](const std::vector<double>& norms) {
    std::vector<double> chosen(kept.size());
    std::ranges::transform(kept, chosen.begin(), [&](size_t i) { return norms[i]; });
    return chosen;
  });
}

/// Judges `judged`, whose points are windows of those of `single`, where it finds the step at fault.
Check check_gaps(const std::string& name, const std::string& quantity, const std::string& what,
                 const Gaps& judged, const Gaps& single, Comparison& comparison) {
  const size_t worst = judged.worst();
  const std::string detail =
      fmt::format("worst gap{} {} at {} {}, margin {}", what, gap_text(judged.gaps[worst]), comparison.unit,
                  judged.means.steps[worst], gap_text(judged.margins[worst]));
  const std::optional<size_t> excess = judged.first_excess();
  if (!excess) return {name, Outcome::pass, detail};
  const std::vector<int64_t>& steps = single.means.steps;
  int64_t step = judged.means.steps[*excess];
  for (size_t i = std::ranges::lower_bound(steps, step) - steps.begin(); i < steps.size(); ++i) {
    if (!single.exceeds(i)) continue;
    step = steps[i];
    break;
  }
  comparison.note_divergence({step, quantity});
  return {name, Outcome::fail, fmt::format("the runs diverge at {} {}; {}", comparison.unit, step, detail)};
}

Gaps single_loss_gaps(const Curves& losses, const Curves& training, const CompareSettings& settings) {
  if (const std::optional<double> margin = settings.point_margin())
    return {losses, *margin, point_loss_floor(training)};
  return {losses, settings.threshold, loss_floor(training)};
}

std::string over(std::string_view statistic, size_t window) {
  return window == 1 ? "" : fmt::format(" between {} of {} points", statistic, window);
}

}  // namespace

Check check_final_loss(const Curves& loss, const CompareSettings& settings, Comparison& comparison) {
  const size_t window = std::min<size_t>(settings.window, loss.steps.size());
  const double floor = loss_floor(loss);
  const Gaps smoothed = smoothed_loss_gaps(loss, window, settings.threshold);
  const double reference = smoothed.means.reference.back();
  const double candidate = smoothed.means.candidate.back();
  comparison.final_loss_gap = relative_gap(reference, candidate);
  comparison.figures.update({{"threshold", settings.threshold},
                             {"window", window},
                             {"reference_final_loss", reference},
                             {"candidate_final_loss", candidate}});
  return {"Final loss", smoothed.gaps.back() < smoothed.margins.back() ? Outcome::pass : Outcome::fail,
          fmt::format("{} against {} over the last {}: gap {}{}, threshold {}", significant(reference, 6),
                      significant(candidate, 6), window, gap_text(smoothed.gaps.back()),
                      reference < floor ? " of the floor of " + significant(floor, 3) : "",
                      gap_text(smoothed.margins.back()))};
}

Check check_trajectory(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Trajectory";
  const size_t window = smoothing_window(curves.loss, settings);
  const Gaps single = single_loss_gaps(curves.loss, curves.loss, settings);
  const Gaps smoothed = smoothed_loss_gaps(curves.loss, window, settings.threshold);
  comparison.figures[fmt::format("worst_{}_gap", curves.loss_name())] = std::ranges::max(single.gaps);
  comparison.figures["worst_smoothed_loss_gap"] = std::ranges::max(smoothed.gaps);
  if (settings.point_margin() && (single.first_excess() || !smoothed.first_excess()))
    return check_gaps(name, curves.loss_name(), "", single, single, comparison);
  return check_gaps(name, curves.loss_name(), over("means", window), smoothed, single, comparison);
}

Check check_held_out(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Held-out loss";
  if (curves.eval_loss.empty())
    return {name, Outcome::skipped, "the files have none that was measured on the same samples"};
  const Gaps gaps = single_loss_gaps(curves.eval_loss, curves.loss, settings);
  comparison.figures["worst_eval_loss_gap"] = std::ranges::max(gaps.gaps);
  return check_gaps(name, "eval_loss", "", gaps, gaps, comparison);
}

Check check_gradient_norms(const SharedCurves& curves, const CompareSettings& settings,
                           Comparison& comparison) {
  const std::string name = "Gradient norms";
  const Curves norms = norms_above_loss_floor(curves);
  if (norms.empty()) return {name, Outcome::skipped, "the files have none for the same steps"};
  // Norms spike, and healthy runs spike at different steps, so their medians are compared.
  const size_t window = std::min<size_t>(settings.window, norms.steps.size());
  const double margin = settings.grad_margin.value_or(CompareSettings::kGradMargin);
  const Gaps single(norms, margin, 0);
  const Gaps smoothed(block_medians(norms, window), margin, 0);
  comparison.figures["worst_grad_norm_gap"] = std::ranges::max(smoothed.gaps);
  if (settings.strict && !smoothed.first_excess()) {
    Gaps mean_gaps = single;
    const Curves means = moving_means({single.means.steps, {single.margins}, {single.gaps}}, window);
    mean_gaps.means.steps = means.steps;
    mean_gaps.margins = means.references[0];
    mean_gaps.gaps = means.candidates[0];
    comparison.figures["worst_grad_norm_gap"] = std::ranges::max(mean_gaps.gaps);
    return check_gaps(name, "grad_norm", fmt::format(", as a mean over {} points,", window), mean_gaps,
                      single, comparison);
  }
  return check_gaps(name, "grad_norm", over("medians", window), smoothed, single, comparison);
}

}  // namespace accelbench
