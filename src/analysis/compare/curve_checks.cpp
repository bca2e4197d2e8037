#include "analysis/compare/curve_checks.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/statistics.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

std::vector<double> gaps_of(const PairedSeries& curve) {
  std::vector<double> gaps(curve.steps.size());
  std::ranges::transform(curve.reference, curve.candidate, gaps.begin(), relative_gap);
  return gaps;
}

}  // namespace

Check check_final_loss(const PairedSeries& loss, const CompareSettings& settings, Comparison& comparison) {
  const size_t window = std::min<size_t>(settings.window, loss.steps.size());
  const double reference = mean(std::span(loss.reference).last(window));
  const double candidate = mean(std::span(loss.candidate).last(window));
  const double gap = relative_gap(reference, candidate);
  comparison.final_loss_gap = gap;
  if (window > 1 && 4 * window > loss.steps.size()) {
    comparison.warn(concat("the final loss is the mean of ", window, " of only ", loss.steps.size(),
                           " points, which hides a late gap; the last point's is ",
                           gap_text(relative_gap(loss.reference.back(), loss.candidate.back())),
                           ". Lower --window"));
  }
  comparison.figures.update({{"threshold", settings.threshold},
                             {"window", window},
                             {"reference_final_loss", reference},
                             {"candidate_final_loss", candidate}});
  return {"Final loss", gap < settings.threshold ? Outcome::pass : Outcome::fail,
          concat(significant(reference, 6), " against ", significant(candidate, 6), " over the last ", window,
                 ": gap ", gap_text(gap), ", threshold ", gap_text(settings.threshold))};
}

Check check_reference_learned(const PairedSeries& loss, const CompareSettings& settings) {
  const size_t window = std::clamp<size_t>(loss.steps.size() / 2, 1, settings.window);
  const double first = mean(std::span(loss.reference).first(window));
  const double fall =
      first == 0 ? 0 : (first - mean(std::span(loss.reference).last(window))) / std::abs(first);
  const std::string change =
      concat("the reference's loss ", fall < 0 ? "rose" : "fell", " by ", gap_text(std::abs(fall)));
  if (fall >= settings.threshold) return {"Learning", Outcome::pass, change};
  return {"Learning", Outcome::inconclusive,
          change + ", so a frozen model would pass too; train longer, faster or on learnable data"};
}

Check check_each_point(const std::string& name, const std::string& quantity, const PairedSeries& curve,
                       double margin, Comparison& comparison) {
  const std::vector<double> gaps = gaps_of(curve);
  const auto step_of = [&](auto gap) { return curve.steps[gap - gaps.begin()]; };
  const auto worst = std::ranges::max_element(gaps);
  comparison.figures["worst_" + quantity + "_gap"] = *worst;
  const std::string detail = concat("worst gap ", gap_text(*worst), " at ", comparison.unit, " ",
                                    step_of(worst), ", margin ", gap_text(margin));
  const auto first = std::ranges::find_if(gaps, [&](double gap) { return gap > margin; });
  if (first == gaps.end()) return {name, Outcome::pass, detail};
  comparison.note_divergence({step_of(first), quantity});
  return {name, Outcome::fail, concat("they part at ", comparison.unit, " ", step_of(first), "; ", detail)};
}

Check check_gradient_norms(const PairedSeries& norms, const CompareSettings& settings,
                           Comparison& comparison) {
  const std::string name = "Gradient norms";
  if (norms.steps.empty()) return {name, Outcome::skipped, "the files share none"};
  const std::vector<double> gaps = gaps_of(norms);
  const size_t window = std::min<size_t>(settings.window, gaps.size());
  const auto capped = [&](size_t i) {
    return std::min(gaps[i], 1e6);
  };  // so that the running sum stays finite
  double sum = 0;
  double worst = 0;
  std::optional<int64_t> parting;
  for (size_t i = 0; i < gaps.size(); ++i) {
    sum += capped(i) - (i >= window ? capped(i - window) : 0);
    if (i + 1 < window) continue;
    worst = std::max(worst, sum / static_cast<double>(window));
    if (parting || worst <= settings.grad_margin) continue;
    size_t first = i + 1 - window;
    while (first < i && gaps[first] <= settings.grad_margin) ++first;
    parting = norms.steps[first];
  }
  comparison.figures["worst_grad_norm_gap"] = worst;
  const std::string detail = concat("worst mean gap over ", window, " points ", gap_text(worst), ", margin ",
                                    gap_text(settings.grad_margin));
  if (!parting) return {name, Outcome::pass, detail};
  comparison.note_divergence({*parting, "grad_norm"});
  return {name, Outcome::fail, concat("they part at ", comparison.unit, " ", *parting, "; ", detail)};
}

}  // namespace accelbench
