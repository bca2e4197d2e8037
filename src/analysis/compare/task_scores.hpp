// Whether a tuned model does its task as well as the reference does.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/scoring/score_file.hpp"

namespace accelbench {

/// The kind of a comparison that has no training runs.
inline constexpr const char* kScoresKind = "scores";

Comparison compare_scores(const scoring::ScoreFile& reference, const scoring::ScoreFile& candidate,
                          const CompareSettings& settings);

/// Adds that comparison to another. `is_one_of_several` puts the candidate's name before each detail.
void include_scores(const Comparison& part, bool is_one_of_several, Comparison& whole);

/// For each file, the place of its reference: the first file of the same task. That may be its own.
std::vector<size_t> references_among(const std::vector<scoring::ScoreFile>& files);

/// Whether a word of --scores names the score, or its task or its metric.
bool names_score(const std::string& word, const scoring::Score& score);

/// One score of each file, of the same samples. `are_identical` says that no output differs.
ScoreChange judge_score(const scoring::Score& reference, const scoring::Score& candidate, bool are_identical,
                        const CompareSettings& settings);

/// A few of the samples whose outputs differ, those in which the candidate lost the most first.
DifferingSamples differing_samples(const scoring::ScoreFile& reference, const scoring::ScoreFile& candidate);

}  // namespace accelbench
