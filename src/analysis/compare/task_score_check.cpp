// One score of two models: whether the interval of its change stays clear of the margin.
#include <algorithm>
#include <cmath>

#include "analysis/compare/task_scores.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// With fewer, no interval can be trusted.
constexpr int64_t kFewestScoredSamples = 20;
/// A share of full marks. Below it, a share of the score would be less than one sample's worth.
constexpr double kScoreFloor = 0.2;

void find_interval(const scoring::Score& reference, const scoring::Score& candidate, ScoreChange& change) {
  constexpr double kNormalQuantile = 1.959963984540054;
  const size_t samples = reference.statistics.samples();
  if (samples > 0 && samples == candidate.statistics.samples())
    change.interval = scoring::paired_bootstrap(reference.statistics, candidate.statistics);
  change.is_paired = change.interval.has_value();
  if (change.is_paired || !reference.standard_error || !candidate.standard_error) return;
  const double reach = kNormalQuantile * std::hypot(*reference.standard_error, *candidate.standard_error);
  const double centre = candidate.value - reference.value;
  change.interval = {centre - reach, centre + reach};
}

/// Why the score has no say, or nothing.
std::string exclusion(const scoring::Score& reference, const CompareSettings& settings) {
  const auto names_it = [&](const std::string& word) { return names_score(word, reference); };
  if (!settings.scores.empty() && std::ranges::none_of(settings.scores, names_it))
    return "it is not among those that were chosen";
  if (!reference.blind_spot.empty()) return reference.blind_spot;
  return std::isfinite(reference.value) ? "" : "the reference's is not finite";
}

void write_figures(const scoring::Score& scale, ScoreChange& change) {
  const auto with_sign = [&](double value) { return (value > 0 ? "+" : "") + scale.text(value); };
  change.texts = {scale.text(change.reference), scale.text(change.candidate),
                  with_sign(change.candidate - change.reference), "", scale.text(change.margin)};
  if (const auto& range = change.interval)
    change.texts.interval = fmt::format("{} to {}", with_sign(range->low), with_sign(range->high));
}

}  // namespace

bool names_score(const std::string& word, const scoring::Score& score) {
  return contains(lowercase(fmt::format("/{}/", score.key)), lowercase(fmt::format("/{}/", word)));
}

ScoreChange judge_score(const scoring::Score& reference, const scoring::Score& candidate, bool are_identical,
                        const CompareSettings& settings) {
  const double share = settings.score_margin.value_or(settings.threshold);
  const double direction = reference.is_higher_better ? 1 : -1;
  ScoreChange change{.key = reference.key,
                     .reference = reference.value,
                     .candidate = candidate.value,
                     .margin = share * std::max(std::abs(reference.value),
                                                direction > 0 ? kScoreFloor * reference.full_marks : 0),
                     .samples = reference.samples};
  const std::string excluded = exclusion(reference, settings);
  if (excluded.empty()) find_interval(reference, candidate, change);
  write_figures(reference, change);
  const auto conclude = [&](Outcome outcome, const std::string& note) {
    const ScoreChange::Texts& texts = change.texts;
    std::string detail = fmt::format("{} against {}", texts.reference, texts.candidate);
    if (change.interval)
      detail +=
          fmt::format(": change {} (95% interval {}), margin {}", texts.change, texts.interval, texts.margin);
    if (outcome == Outcome::inconclusive) detail = fmt::format("{} is {}", reference.name, detail);
    change.note = note;
    change.check = {reference.name, outcome, note.empty() ? detail : fmt::format("{}; {}", detail, note)};
    return change;
  };

  if (!excluded.empty()) return conclude(Outcome::skipped, excluded);
  if (!std::isfinite(candidate.value)) return conclude(Outcome::fail, "the candidate's is not finite");
  if (!change.interval) {
    const bool is_worse = direction * (candidate.value - reference.value) < -change.margin;
    return conclude(is_worse ? Outcome::inconclusive : Outcome::skipped,
                    "the files give neither its standard error nor samples that add up to it");
  }
  const auto [least, most] =
      std::minmax({direction * change.interval->low, direction * change.interval->high});
  const int64_t samples = reference.samples;
  if (samples >= kFewestScoredSamples && most < -change.margin) return conclude(Outcome::fail, "");
  if (direction > 0 && std::abs(reference.value) <= std::max(reference.chance, change.margin))
    return conclude(Outcome::skipped, "the reference's is too low to show that it does the task");

  // n samples miss, one time in twenty, a fault that spoils 3 outputs in n. No resampling can show that.
  const double needed = std::max<double>(kFewestScoredSamples, std::ceil(3 / share - 1e-9));
  if (static_cast<double>(samples) < needed) {
    if (!are_identical || samples < kFewestScoredSamples)
      return conclude(Outcome::inconclusive,
                      fmt::format("{} samples are too few, and a pass needs {:.0f}", samples, needed));
    change.doubt =
        fmt::format("the outputs are identical, but {} samples can miss a fault in {} of all outputs",
                    samples, percent(3 / static_cast<double>(samples), 0));
  }
  if (least > -change.margin) return conclude(Outcome::pass, "");
  return conclude(
      Outcome::inconclusive,
      fmt::format("the interval reaches past the margin, so score more samples{}",
                  change.is_paired ? "" : ", or keep the files of --log_samples beside the results"));
}

}  // namespace accelbench
