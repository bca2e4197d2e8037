#include <algorithm>
#include <cmath>

#include "analysis/compare/checks.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Two one-sided tests at 5% each pass exactly when the 90% interval lies inside the margin.
constexpr double kEquivalenceConfidence = 0.9;

struct PointTest {
  int64_t step;
  double baseline;
  double candidate;
  Interval gap;  ///< as a fraction of the baseline

  double reach() const { return std::max(-gap.low, gap.high); }
};

PointTest test_point(const Curves& curves, size_t point, const EquivalenceTest& test) {
  std::vector<double> values;
  for (const auto* side : {&curves.references, &curves.candidates}) {
    for (const std::vector<double>& run : *side) values.push_back(run[point]);
  }
  // Divided by a power of two, which is exact, so that their squares cannot overflow.
  int exponent = 0;
  std::frexp(std::ranges::max(values, {}, [](double value) { return std::abs(value); }), &exponent);
  for (double& value : values) value = std::ldexp(value, -exponent);
  const auto baseline = std::span(values).first(curves.references.size());
  const auto candidate = std::span(values).last(curves.candidates.size());
  const Interval gap =
      *(test.is_paired ? paired_interval : difference_interval)(baseline, candidate, kEquivalenceConfidence);
  const double scale = std::max({std::abs(mean(baseline)), std::ldexp(test.floor, -exponent), 1e-300});
  return {curves.steps[point],
          std::ldexp(mean(baseline), exponent),
          std::ldexp(mean(candidate), exponent),
          {gap.low / scale, gap.high / scale}};
}

}  // namespace

Check check_equivalence(const std::string& quantity, const Curves& curves, const EquivalenceTest& test,
                        Comparison& comparison) {
  const std::string name = quantity == "loss" ? "Training loss" : "Evaluation loss";
  const double margin = test.margin;
  std::vector<PointTest> points;
  for (size_t i = 0; i < curves.steps.size(); ++i) {
    const PointTest& point = points.emplace_back(test_point(curves, i, test));
    comparison.figures[quantity + "_points"].push_back({{"step", point.step},
                                                        {"baseline_mean", point.baseline},
                                                        {"candidate_mean", point.candidate},
                                                        {"gap_low", point.gap.low},
                                                        {"gap_high", point.gap.high}});
  }
  const auto text_of = [&](const PointTest& point) {
    return fmt::format("at {} {} the gap is {} to {} (90% interval{}", comparison.unit, point.step,
                       percent(point.gap.low, 2), percent(point.gap.high, 2),
                       test.is_paired ? ", paired by seed)" : ")");
  };
  const auto apart = std::ranges::find_if(
      points, [&](const PointTest& point) { return point.gap.low > margin || point.gap.high < -margin; });
  if (apart != points.end()) {
    comparison.note_divergence({apart->step, quantity});
    return {name, Outcome::fail,
            fmt::format("they differ by more than {}: {}", gap_text(margin), text_of(*apart))};
  }
  const auto is_unproven = [&](const PointTest& point) { return !(point.reach() < margin); };
  const auto unproven = std::ranges::find_if(points, is_unproven);
  if (unproven == points.end()) {
    return {name, Outcome::pass,
            fmt::format("equivalent within {} at all {} points; at worst, {}", gap_text(margin),
                        points.size(), text_of(std::ranges::max(points, {}, &PointTest::reach)))};
  }
  return {name, Outcome::inconclusive,
          fmt::format("not shown equivalent within {} at {} of {} points: {}; more seeds, or the same seeds "
                      "in both sets, narrow it",
                      gap_text(margin), std::ranges::count_if(points, is_unproven), points.size(),
                      text_of(*unproven))};
}

}  // namespace accelbench
