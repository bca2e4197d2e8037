#include "analysis/compare/task_scores.hpp"

#include <algorithm>

#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using scoring::Score;
using scoring::ScoreFile;

std::string task_refusal(const ScoreFile& reference, const ScoreFile& candidate) {
  constexpr size_t kMostNamed = 5;
  if (reference.tool != candidate.tool)
    return fmt::format("{} is from {}, and {} from {}", reference.name, reference.tool, candidate.name,
                       candidate.tool);
  std::vector<Difference> found = differences(reference.task, candidate.task, "");
  // A file that is not whole has no signatures.
  if (!reference.shortfall.empty() || !candidate.shortfall.empty())
    std::erase_if(found, [](const Difference& each) { return each.field == "signatures"; });
  if (found.empty()) return "";
  found.resize(std::min(found.size(), kMostNamed));
  return fmt::format("{} and {} were scored on different data or settings: {}", reference.name,
                     candidate.name, describe(found));
}

/// For what the settings do not show, such as a task whose prompts were changed under one version.
std::string scores_refusal(const ScoreFile& reference, const ScoreFile& candidate) {
  for (const Score& score : reference.scores) {
    const auto other = std::ranges::find(candidate.scores, score.key, &Score::key);
    if (other == candidate.scores.end())
      return fmt::format("{} has {}, and {} does not", reference.name, score.name, candidate.name);
    if (!score.samples_digest.empty() && !other->samples_digest.empty() &&
        score.samples_digest != other->samples_digest)
      return fmt::format("the prompts or references behind {} differ between {} and {}", score.name,
                         reference.name, candidate.name);
  }
  return "";
}

void describe_files(const ScoreFile& reference, const ScoreFile& candidate, Comparison& comparison) {
  // lm-evaluation-harness's digest also changes with the order of its ranks, which its samples can show.
  const auto has_samples = [](const ScoreFile& file) {
    return std::ranges::none_of(file.scores, [](const Score& score) { return score.samples_digest.empty(); });
  };
  for (Difference& found : differences(reference.settings, candidate.settings, "scoring")) {
    if (!contains(found.field, ".prompts_digest")) {
      comparison.differences.push_back(std::move(found));
    } else if (found.first.is_null() || found.second.is_null()) {
      continue;
    } else if (!reference.samples.empty()) {
      comparison.warn("the two models were given different tokens, so their tokenisers or templates differ");
    } else if (!has_samples(reference) || !has_samples(candidate)) {
      comparison.warn(
          "the tasks' hashes differ, so the prompts or their order do, and only the samples could say which");
    }
  }
  for (const ScoreFile* file : {&reference, &candidate}) {
    for (const std::string& warning : file->warnings)
      comparison.warn(fmt::format("{}: {}", file->name, warning));
  }
}

void check_each_score(const ScoreFile& reference, const ScoreFile& candidate, const CompareSettings& settings,
                      Comparison& comparison) {
  comparison.differing = differing_samples(reference, candidate);
  const bool are_identical = !reference.samples.empty() && comparison.differing.count == 0;
  for (const Score& score : reference.scores) {
    const Score& other = *std::ranges::find(candidate.scores, score.key, &Score::key);
    const ScoreChange& change =
        comparison.score_changes.emplace_back(judge_score(score, other, are_identical, settings));
    comparison.checks.push_back(change.check);
    if (!change.doubt.empty()) comparison.warn(change.doubt);
  }
  const auto is_skipped = [](const Check& check) { return check.outcome == Outcome::skipped; };
  if (std::ranges::all_of(comparison.checks, is_skipped))
    comparison.add({"Task scores", Outcome::inconclusive,
                    fmt::format("no score of {} could show a worse model", reference.name)});
}

}  // namespace

Comparison compare_scores(const ScoreFile& reference, const ScoreFile& candidate,
                          const CompareSettings& settings) {
  Comparison comparison{.kind = kScoresKind, .reference = {reference.name}, .candidate = {candidate.name}};
  comparison.refusal = same_file(reference.path, candidate.path)
                           ? candidate.name + " is given twice, and a model cannot be a check on itself"
                           : task_refusal(reference, candidate);
  if (!comparison.refusal.empty()) return comparison;
  describe_files(reference, candidate, comparison);
  for (const ScoreFile* file : {&reference, &candidate}) {
    if (!file->shortfall.empty())
      comparison.add(
          {"Task scores", Outcome::inconclusive, fmt::format("{} {}", file->name, file->shortfall)});
  }
  if (!comparison.checks.empty()) return comparison;
  comparison.refusal = scores_refusal(reference, candidate);
  if (comparison.refusal.empty()) check_each_score(reference, candidate, settings, comparison);
  return comparison;
}

void include_scores(const Comparison& part, bool is_one_of_several, Comparison& whole) {
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  if (std::ranges::find(whole.reference, part.reference.front()) == whole.reference.end())
    append(whole.reference, part.reference);
  append(whole.candidate, part.candidate);
  append(whole.score_changes, part.score_changes);
  const bool has_failed = part.verdict() == Verdict::fail;
  if (whole.differing.count == 0 || (has_failed && part.differing.count > 0))
    whole.differing = part.differing;
  if (is_one_of_several) return whole.include(part, part.candidate.front());
  append(whole.checks, part.checks);
  append(whole.differences, part.differences);
  append(whole.warnings, part.warnings);
  if (whole.refusal.empty()) whole.refusal = part.refusal;
}

std::vector<size_t> references_among(const std::vector<ScoreFile>& files) {
  std::vector<size_t> places(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    while (places[i] < i && !task_refusal(files[places[i]], files[i]).empty()) ++places[i];
  }
  return places;
}

}  // namespace accelbench
