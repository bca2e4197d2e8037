#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <sstream>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/gaps.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// 1 if more is better, -1 if less is, and 0 if the name does not tell.
int direction_of(std::string name) {
  static const std::set<std::string> kGains{
      "acc",      "accuracy",  "accuracies", "auc",       "auroc",    "bertscore", "bleu",   "bleurt",
      "chrf",     "comet",     "em",         "exact",     "f1",       "matthews",  "meteor", "pearson",
      "pearsonr", "precision", "recall",     "sacrebleu", "spearman", "spearmanr"};
  static const std::set<std::string> kCosts{"cer",        "error", "loss", "mae", "mse",
                                            "perplexity", "ppl",   "rmse", "ter", "wer"};
  static const std::set<std::string> kOthers{"len", "length", "se", "std", "stderr"};
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  bool is_gain = false;
  bool is_cost = false;
  std::istringstream words(lowercase(name));
  for (std::string word; words >> word;) {
    if (kOthers.contains(word)) return 0;
    is_gain |= kGains.contains(word) || word.starts_with("rouge") || word.starts_with("bleu");
    is_cost |= kCosts.contains(word);
  }
  return int{is_gain} - int{is_cost};
}

}  // namespace

void check_scores(const Runs& runs, const SharedCurves& curves, const CompareSettings& settings,
                  Comparison& comparison) {
  std::vector<std::string> worse;
  std::vector<std::string> sound;
  for (const auto& [name, score] : curves.scores) {
    const int direction = direction_of(name);
    const Gaps gap(score, settings.threshold, contains(name, "loss") ? loss_floor(curves.loss) : 0);
    const double reference = gap.means.reference[0];
    const double candidate = gap.means.candidate[0];
    if (direction == 0 || !std::isfinite(reference)) continue;
    const bool is_worse =
        !std::isfinite(candidate) || (gap.exceeds(0) && direction * (candidate - reference) < 0);
    std::string text =
        fmt::format("{} is {} against {}", name, significant(reference, 4), significant(candidate, 4));
    if (is_worse) {
      comparison.note_divergence({score.steps[0], name});
      text += ", worse by more than " + gap_text(gap.margins[0]);
    }
    (is_worse ? worse : sound).push_back(text);
    comparison.figures["scores"].push_back(
        {{"name", name}, {"reference", reference}, {"candidate", candidate}});
  }
  const auto has_scores = [](const RunFile* run) { return !run->log.scores.empty(); };
  if (!worse.empty()) {
    comparison.add({"Scores", Outcome::fail, join(worse, "; ")});
  } else if (!sound.empty()) {
    comparison.add({"Scores", Outcome::pass, join(sound, "; ")});
  } else if (std::ranges::any_of(runs, has_scores)) {
    comparison.add(
        {"Scores", Outcome::skipped, "the files share no score whose name says if higher is better"});
  }
}

}  // namespace accelbench
