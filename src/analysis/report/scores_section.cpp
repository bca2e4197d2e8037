// How well the tuned models do their task: a clause, and a section.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

const std::string& scored_name(const scoring::ScoreFile& file) {
  return file.label.empty() ? file.name : file.label;
}

std::string differing_text(const DifferingSamples& differing) {
  if (differing.total == 0) return "";
  return fmt::format("{} of {} outputs differ", grouped(differing.count), grouped(differing.total));
}

Finding scored_pair_finding(const ScoreComparison& pair) {
  const Comparison& comparison = pair.comparison;
  constexpr std::array kClaims{"scores as well as", "scores worse than", "was not shown to score as well as",
                               "cannot be compared in its scores with"};
  std::vector<std::string> facts{
      fmt::format("{} against {}", scored_name(*pair.candidate), scored_name(*pair.reference))};
  const auto outcome_of = [](const ScoreChange& change) { return change.check.outcome; };
  const auto worst = std::ranges::max_element(comparison.score_changes, {}, outcome_of);
  if (worst == comparison.score_changes.end() || outcome_of(*worst) == Outcome::skipped) {
    facts.push_back(comparison.summary());
  } else {
    facts.push_back(fmt::format("{} went from {} to {}", worst->check.name, worst->texts.reference,
                                worst->texts.candidate));
  }
  facts.push_back(differing_text(comparison.differing));
  const std::string claim = kClaims.at(static_cast<size_t>(comparison.verdict()));
  return {.tone = tone_of(comparison),
          .figure = verdict_word(comparison),
          .detail = join_filled(facts, ". ") + ".",
          .subject = scored_name(*pair.candidate),
          .claim = fmt::format("{} {}", claim, scored_name(*pair.reference)),
          .reference = scored_name(*pair.reference),
          .caveats = comparison.warnings};
}

Grid changes_grid(const Comparison& comparison) {
  constexpr std::array kOutcomeTones{Tone::neutral, Tone::good, Tone::caution, Tone::bad};
  Grid grid{{{"Score"},
             {"Reference"},
             {"Candidate"},
             {"Change, with its 95% interval"},
             {"Margin"},
             text_column("Outcome"),
             text_column("Note")}};
  for (const ScoreChange& change : comparison.score_changes) {
    const Outcome outcome = change.check.outcome;
    grid.rows.push_back({{change.check.name},
                         {change.texts.reference},
                         {change.texts.candidate},
                         {change.texts.change, change.texts.interval},
                         {change.texts.margin},
                         {capitalised(name_of(outcome)), "", kOutcomeTones.at(static_cast<size_t>(outcome))},
                         {change.note}});
  }
  return grid;
}

void add_scored_pair(Section& section, const ScoreComparison& pair, bool shows_samples) {
  const Comparison& comparison = pair.comparison;
  section.heading(fmt::format("{} against {}", scored_name(*pair.candidate), scored_name(*pair.reference)));
  section.callout(tone_of(comparison), verdict_word(comparison), comparison.summary());
  for (const std::string& warning : comparison.warnings) section.warning(warning);
  section.table(changes_grid(comparison));
  if (comparison.differing.total > 0) section.remark(differing_text(comparison.differing) + ".");
  if (!shows_samples) return;
  Grid grid = text_grid({"Row", "Prompt", "Expected", "Reference's output", "Candidate's output"});
  for (const auto& [row, prompt, expected, reference, candidate] : comparison.differing.worst)
    grid.rows.push_back(
        {{grouped(row)}, verbatim(prompt), verbatim(expected), verbatim(reference), verbatim(candidate)});
  section.table(grid);
}

}  // namespace

std::optional<Finding> scores_finding(const Inputs& inputs) {
  const std::vector<ScoreComparison>& pairs = inputs.score_comparisons;
  std::vector<Tone> tones;
  tones.reserve(pairs.size() + inputs.score_verdicts.size());
  for (const ScoreComparison& pair : pairs) tones.push_back(tone_of(pair.comparison));
  for (const VerdictFile& file : inputs.score_verdicts) tones.push_back(tone_of(file.verdict));
  if (tones.empty() && inputs.scores.empty()) return std::nullopt;
  if (tones.empty())
    return Finding{.figure = "Not compared",
                   .detail = "There is no second model's file.",
                   .subject = "the scores",
                   .claim = "were not compared"};
  if (tones.size() == 1 && pairs.size() == 1) return scored_pair_finding(pairs.front());
  const auto count = [&](Tone tone) { return std::ranges::count(tones, tone); };
  const Tone worst = inputs.quality;
  return Finding{
      .tone = worst,
      .figure = fmt::format("{} of {} pass", count(Tone::good), tones.size()),
      .detail = fmt::format("Failed: {}. Inconclusive: {}.", count(Tone::bad), count(Tone::caution)),
      .subject = tones.size() == 1
                     ? "the comparison of scores"
                     : fmt::format("{} of {} comparisons of scores", count(worst), tones.size()),
      .claim = worst == Tone::good  ? "passed"
               : worst == Tone::bad ? "failed"
                                    : "gave no verdict"};
}

void fill_scores(Section& section, const Inputs& inputs) {
  for (const ScoreComparison& pair : inputs.score_comparisons)
    add_scored_pair(section, pair, inputs.shows_samples);
  Grid stored = text_grid({"File", "Verdict", "Reason"});
  for (const VerdictFile& file : inputs.score_verdicts)
    stored.rows.push_back(
        {{file.name}, {verdict_word(file.verdict), "", tone_of(file.verdict)}, {file.reason}});
  section.table(stored, "Earlier comparisons");
  for (const scoring::ScoreFile* file : inputs.unpaired_scores) {
    section.heading(scored_name(*file));
    section.callout(
        Tone::caution, "Not compared",
        file->shortfall.empty() ? "no other file has its data and settings" : "it " + file->shortfall);
    Grid grid{{{"Score"}, {"Value"}, {"Samples"}, text_column("Note")}};
    for (const scoring::Score& score : file->scores)
      grid.rows.push_back(
          {{score.name}, {score.text(score.value)}, {grouped(score.samples)}, {score.blind_spot}});
    section.table(grid);
  }
}

}  // namespace accelbench::report
