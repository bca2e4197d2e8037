#include "analysis/compare/curve_checks.hpp"

#include <algorithm>
#include <span>

#include "analysis/compare/gaps.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// A short curve gets a shorter window, so that the window cannot hide a gap.
size_t smoothing_window(const Curves& curves, const CompareSettings& settings) {
  return std::clamp<size_t>(curves.steps.size() / 4, 1, settings.window);
}

/// Each is numbered by its window's first step.
Curves moving_means(const Curves& curves, size_t window) {
  return curves.transformed({curves.steps.begin(), curves.steps.end() - static_cast<int64_t>(window - 1)},
                            [&](const std::vector<double>& values) {
                              std::vector<double> means;
                              long double sum = 0;
                              for (size_t i = 0; i < values.size(); ++i) {
                                sum = sum + values[i] - (i >= window ? values[i - window] : 0);
                                if (i + 1 >= window) means.push_back(static_cast<double>(sum / window));
                              }
                              return means;
                            });
}

/// One for each block of `window` points; the last block ends with the curve.
Curves block_medians(const Curves& curves, size_t window) {
  std::vector<size_t> starts;
  std::vector<int64_t> steps;
  for (size_t start = 0; start < curves.steps.size(); start += window)
    steps.push_back(curves.steps[starts.emplace_back(std::min(start, curves.steps.size() - window))]);
  return curves.transformed(steps, [&](std::span<const double> values) {
    std::vector<double> medians(starts.size());
    std::ranges::transform(starts, medians.begin(),
                           [&](size_t start) { return median(values.subspan(start, window)); });
    return medians;
  });
}

/// Judges `judged`, whose points are windows of those of `single`, where it finds the step at fault.
Check check_gaps(const std::string& name, const std::string& quantity, const std::string& what,
                 const Gaps& judged, const Gaps& single, Comparison& comparison) {
  const size_t worst = judged.worst();
  const std::string detail =
      concat("worst gap", what, " ", gap_text(judged.gaps[worst]), " at ", comparison.unit, " ",
             judged.means.steps[worst], ", margin ", gap_text(judged.margins[worst]));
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
  return {name, Outcome::fail, concat("the runs diverge at ", comparison.unit, " ", step, "; ", detail)};
}

Gaps single_loss_gaps(const Curves& losses, const Curves& training, const CompareSettings& settings) {
  if (const std::optional<double> margin = settings.point_margin())
    return {losses, *margin, point_loss_floor(training)};
  return {losses, settings.threshold, loss_floor(training)};
}

std::string over(std::string_view statistic, size_t window) {
  return window == 1 ? "" : concat(" between ", statistic, " of ", window, " points");
}

}  // namespace

Check check_final_loss(const Curves& loss, const CompareSettings& settings, Comparison& comparison) {
  const size_t window = std::min<size_t>(settings.window, loss.steps.size());
  const double floor = loss_floor(loss);
  const Gaps last(
      loss.transformed({loss.steps.back()},
                       [&](std::span<const double> run) { return std::vector{mean(run.last(window))}; }),
      settings.threshold, floor);
  const double reference = last.means.reference[0];
  const double candidate = last.means.candidate[0];
  comparison.final_loss_gap = relative_gap(reference, candidate);
  comparison.figures.update({{"threshold", settings.threshold},
                             {"window", window},
                             {"reference_final_loss", reference},
                             {"candidate_final_loss", candidate}});
  return {"Final loss", last.gaps[0] < last.margins[0] ? Outcome::pass : Outcome::fail,
          concat(significant(reference, 6), " against ", significant(candidate, 6), " over the last ", window,
                 ": gap ", gap_text(last.gaps[0]),
                 reference < floor ? concat(" of the floor of ", significant(floor, 3)) : "", ", threshold ",
                 gap_text(last.margins[0]))};
}

Check check_trajectory(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Trajectory";
  const size_t window = smoothing_window(curves.loss, settings);
  const Gaps single = single_loss_gaps(curves.loss, curves.loss, settings);
  const Gaps smoothed(moving_means(curves.loss, window), settings.threshold, loss_floor(curves.loss));
  comparison.figures[concat("worst_", curves.loss_name(), "_gap")] = std::ranges::max(single.gaps);
  comparison.figures["worst_smoothed_loss_gap"] = std::ranges::max(smoothed.gaps);
  if (settings.point_margin() && (single.first_excess() || !smoothed.first_excess()))
    return check_gaps(name, curves.loss_name(), "", single, single, comparison);
  return check_gaps(name, curves.loss_name(), over("means", window), smoothed, single, comparison);
}

Check check_held_out(const SharedCurves& curves, const CompareSettings& settings, Comparison& comparison) {
  const std::string name = "Held-out loss";
  if (curves.eval_loss.empty()) return {name, Outcome::skipped, "the files share none of the same samples"};
  const Gaps gaps = single_loss_gaps(curves.eval_loss, curves.loss, settings);
  comparison.figures["worst_eval_loss_gap"] = std::ranges::max(gaps.gaps);
  return check_gaps(name, "eval_loss", "", gaps, gaps, comparison);
}

Check check_gradient_norms(const SharedCurves& curves, const CompareSettings& settings,
                           Comparison& comparison) {
  const std::string name = "Gradient norms";
  if (curves.grad_norm.empty()) return {name, Outcome::skipped, "the files share none"};
  // Norms spike, and healthy runs spike at different steps, so their medians are compared.
  const size_t window = std::min<size_t>(settings.window, curves.grad_norm.steps.size());
  const Curves medians = block_medians(curves.grad_norm, window);
  // They vanish with the loss, and then need a floor as it does.
  const bool nears_zero = std::ranges::min(curves.loss.references.front()) < loss_floor(curves.loss);
  const double floor = nears_zero ? std::ranges::max(medians.references.front()) / 2 : 0;
  const Gaps single(curves.grad_norm, settings.grad_margin, floor);
  const Gaps smoothed(medians, settings.grad_margin, floor);
  comparison.figures["worst_grad_norm_gap"] = std::ranges::max(smoothed.gaps);
  if (settings.strict && !smoothed.first_excess()) {
    Gaps mean_gaps = single;
    const Curves means = moving_means({single.means.steps, {single.margins}, {single.gaps}}, window);
    mean_gaps.means.steps = means.steps;
    mean_gaps.margins = means.references[0];
    mean_gaps.gaps = means.candidates[0];
    comparison.figures["worst_grad_norm_gap"] = std::ranges::max(mean_gaps.gaps);
    return check_gaps(name, "grad_norm", concat(", as a mean over ", window, " points,"), mean_gaps, single,
                      comparison);
  }
  return check_gaps(name, "grad_norm", over("medians", window), smoothed, single, comparison);
}

}  // namespace accelbench
