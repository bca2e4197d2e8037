// Whether two sets of runs are equivalent within a margin, by two one-sided tests at each shared point.
#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/comparison.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// Two one-sided tests at 5% each pass exactly when the 90% interval lies inside the margin.
constexpr double kEquivalenceConfidence = 0.9;

using Runs = std::vector<const RunFile*>;
/// Each run's value, in the order of the runs.
using PointValues = std::map<int64_t, std::vector<double>>;

Json seed_of(const RunFile* run) { return run->workload.value("seed", Json()); }

/// Copies of one run would shrink the interval to nothing.
std::string repeat_refusal(std::span<const RunFile* const> runs) {
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const RunFile* earlier : runs.first(i)) {
      const TrainingLog& log = runs[i]->log;
      const bool has_same_seed = !seed_of(earlier).is_null() && seed_of(earlier) == seed_of(runs[i]);
      if (has_same_seed || (earlier->log.train_loss.values == log.train_loss.values &&
                            earlier->log.eval_loss.values == log.eval_loss.values)) {
        return concat(earlier->log.name, " and ", log.name, " have the same ",
                      has_same_seed ? "workload.seed" : "losses",
                      "; each run of a set needs a seed of its own");
      }
    }
  }
  return "";
}

/// Result files, unlike logs, are whole runs.
std::string sets_length_refusal(const Runs& runs) {
  const RunFile* first = nullptr;
  for (const RunFile* run : runs) {
    if (run->origin == Origin::log) continue;
    if (first == nullptr) first = run;
    if (std::string refusal = length_refusal(*first, *run); !refusal.empty()) return refusal;
  }
  return "";
}

/// Puts the candidates in the baselines' order if both sets have the same seeds, and says whether they do.
bool pair_by_seed(Runs& runs, size_t baselines) {
  if (runs.size() != 2 * baselines) return false;
  for (size_t i = 0; i < baselines; ++i) {
    const auto partner = std::ranges::find(std::span(runs).subspan(baselines), seed_of(runs[i]), seed_of);
    if (seed_of(runs[i]).is_null() || partner == std::span(runs).end()) return false;
    std::swap(runs[baselines + i], *partner);
  }
  return true;
}

void warn_of_recipes(const Runs& runs, Comparison& comparison) {
  const auto recipe_of = [](const RunFile* run) {
    Json recipe = run->origin == Origin::ours ? defining_fields(run->workload) : Json(run->log.recipe);
    recipe.erase("seed");
    return recipe;
  };
  for (const RunFile* run : runs) {
    if (run->origin != Origin::ours)
      comparison.warn(
          "could not verify that all the runs share a model, data and optimiser: not every file records "
          "them");
    if (run->origin != runs.front()->origin) continue;
    const auto found = differences(recipe_of(runs.front()), recipe_of(run),
                                   run->origin == Origin::ours ? "workload" : "recipe");
    if (!found.empty()) comparison.warn("the recipes differ in " + describe(found));
  }
}

/// The training losses, then the evaluation losses, at the points that every run has.
std::array<PointValues, 2> shared_points(const Runs& runs, Comparison& comparison) {
  const RunFile* coarsest =
      std::ranges::min(runs, {}, [](const RunFile* run) { return run->log.train_loss.steps.size(); });
  comparison.unit = coarsest->log.unit;
  std::array<PointValues, 2> points;
  const auto add = [](PointValues& values, const PairedSeries& series) {
    for (size_t i = 0; i < series.steps.size(); ++i) values[series.steps[i]].push_back(series.candidate[i]);
  };
  for (const RunFile* run : runs) {
    const AlignedLogs aligned = align_logs(coarsest->log, run->log);
    if (!aligned.loss_is_evaluation) add(points[0], aligned.loss);
    if (run->held_out_samples == coarsest->held_out_samples) add(points[1], aligned.eval_loss);
  }
  for (PointValues& values : points)
    std::erase_if(values, [&](const auto& point) { return point.second.size() < runs.size(); });
  return points;
}

/// One short run cuts the test short for all, so it is named.
void note_coverage(const Runs& runs, Series TrainingLog::* curve, std::string_view what,
                   Comparison& comparison) {
  const auto points_of = [&](const RunFile* run) { return (run->log.*curve).steps.size(); };
  const auto [shortest, longest] = std::ranges::minmax(runs, {}, points_of);
  if (points_of(shortest) == points_of(longest)) return;
  comparison.warn(concat("only the ", what, " losses that every run has are tested: ", shortest->log.name,
                         " has ", points_of(shortest), " and ", longest->log.name, " has ",
                         points_of(longest)));
  if (points_of(shortest) == 0) {
    comparison.checks.push_back({curve == &TrainingLog::train_loss ? "Training loss" : "Evaluation loss",
                                 Outcome::skipped, shortest->log.name + " has none"});
  } else if (comparison.coverage.empty()) {
    comparison.coverage = concat("the ", points_of(shortest), " points of the shortest run; the longest has ",
                                 points_of(longest));
  }
}

struct PointTest {
  int64_t step;
  double baseline;
  double candidate;
  Interval gap;  ///< as a fraction of the baseline

  double reach() const { return std::max(-gap.low, gap.high); }
};

/// Divided by a power of two, which is exact, so that their squares cannot overflow.
std::vector<double> in_safe_range(std::span<const double> values) {
  int exponent = 0;
  std::frexp(std::ranges::max(values, {}, [](double value) { return std::abs(value); }), &exponent);
  std::vector<double> scaled(values.begin(), values.end());
  for (double& value : scaled) value = std::ldexp(value, -exponent);
  return scaled;
}

PointTest test_point(int64_t step, std::span<const double> values, size_t baselines, bool is_paired) {
  const std::vector<double> scaled = in_safe_range(values);
  const auto baseline = std::span(scaled).first(baselines);
  const auto candidate = std::span(scaled).subspan(baselines);
  const Interval gap =
      *(is_paired ? paired_interval : difference_interval)(baseline, candidate, kEquivalenceConfidence);
  const double scale = std::max(std::abs(mean(baseline)), 1e-300);
  return {step,
          mean(values.first(baselines)),
          mean(values.subspan(baselines)),
          {gap.low / scale, gap.high / scale}};
}

Check test_curve(const std::string& quantity, const PointValues& points, size_t baselines, bool is_paired,
                 double margin, Comparison& comparison) {
  std::vector<PointTest> tests;
  for (const auto& [step, values] : points) tests.push_back(test_point(step, values, baselines, is_paired));
  const std::string name = quantity == "loss" ? "Training loss" : "Evaluation loss";
  if (comparison.curves.steps.empty()) {
    comparison.curve_name = "mean " + lowercase(name);
    comparison.final_loss_gap = relative_gap(tests.back().baseline, tests.back().candidate);
    for (const PointTest& test : tests) comparison.curves.add(test.step, test.baseline, test.candidate);
  }
  for (const PointTest& test : tests) {
    comparison.figures[quantity + "_points"].push_back({{"step", test.step},
                                                        {"baseline_mean", test.baseline},
                                                        {"candidate_mean", test.candidate},
                                                        {"gap_low", test.gap.low},
                                                        {"gap_high", test.gap.high}});
  }

  const auto text_of = [&](const PointTest& test) {
    return concat("at ", comparison.unit, " ", test.step, " the gap is ", percent(test.gap.low, 2), " to ",
                  percent(test.gap.high, 2), " (90% interval", is_paired ? ", paired by seed)" : ")");
  };
  const auto is_unproven = [&](const PointTest& test) { return !(test.reach() < margin); };
  const auto unproven = std::ranges::find_if(tests, is_unproven);
  if (unproven == tests.end()) {
    return {name, Outcome::pass,
            concat("equivalent within ", gap_text(margin), " at all ", tests.size(), " points; at worst, ",
                   text_of(std::ranges::max(tests, {}, &PointTest::reach)))};
  }
  comparison.note_divergence({unproven->step, quantity});
  const auto apart = std::ranges::find_if(
      tests, [&](const PointTest& test) { return test.gap.low > margin || test.gap.high < -margin; });
  if (apart != tests.end())
    return {name, Outcome::fail,
            concat("they differ by more than ", gap_text(margin), ": ", text_of(*apart))};
  return {name, Outcome::fail,
          concat("not shown equivalent within ", gap_text(margin), " at ",
                 std::ranges::count_if(tests, is_unproven), " of ", tests.size(),
                 " points: ", text_of(*unproven), "; more seeds, or the same seeds in both sets, narrow it")};
}

}  // namespace

Comparison compare_seeds(const std::vector<RunFile>& baseline, const std::vector<RunFile>& candidate,
                         const CompareSettings& settings) {
  Comparison comparison{.kind = "seeds", .is_strict = settings.strict};
  Runs runs;
  for (const RunFile& run : baseline) comparison.reference.push_back(runs.emplace_back(&run)->label());
  for (const RunFile& run : candidate) comparison.candidate.push_back(runs.emplace_back(&run)->label());
  note_setups(baseline.front(), candidate.front(), comparison);
  if (!check_soundness(runs, comparison)) return comparison;
  if (runs.front()->kind != "convergence")
    comparison.refusal = "kind is throughput, and sets of seeds are convergence runs";
  if (comparison.refusal.empty()) comparison.refusal = repeat_refusal(std::span(runs).first(baseline.size()));
  if (comparison.refusal.empty()) comparison.refusal = repeat_refusal(std::span(runs).last(candidate.size()));
  if (comparison.refusal.empty()) comparison.refusal = sets_length_refusal(runs);
  if (!comparison.refusal.empty()) return comparison;

  warn_of_recipes(runs, comparison);
  const bool is_paired = pair_by_seed(runs, baseline.size());
  const auto [train, eval] = shared_points(runs, comparison);
  if (train.empty() && eval.empty()) comparison.refusal = "there is no step at which every run has a loss";
  comparison.figures = {{"margin", settings.equivalence_margin}, {"paired", is_paired}};
  if (!train.empty())
    comparison.checks.push_back(
        test_curve("loss", train, baseline.size(), is_paired, settings.equivalence_margin, comparison));
  if (!eval.empty())
    comparison.checks.push_back(
        test_curve("eval_loss", eval, baseline.size(), is_paired, settings.equivalence_margin, comparison));
  note_coverage(runs, &TrainingLog::train_loss, "training", comparison);
  note_coverage(runs, &TrainingLog::eval_loss, "evaluation", comparison);
  return comparison;
}

}  // namespace accelbench
