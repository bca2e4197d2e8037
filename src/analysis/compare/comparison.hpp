// What `compare` found, in a form that each kind of report can show.
#pragma once

#include "analysis/compare/run_file.hpp"
#include "analysis/logs/alignment.hpp"

namespace accelbench {

enum class Verdict { pass, fail, inconclusive, not_comparable };
template <>
inline constexpr auto kNames<Verdict> = std::array{"pass", "fail", "inconclusive", "not_comparable"};

int exit_code_of(Verdict verdict);

/// From the least to the most severe. `skipped` means that the check does not apply to these files.
enum class Outcome { skipped, pass, inconclusive, fail };
template <>
inline constexpr auto kNames<Outcome> = std::array{"skipped", "pass", "inconclusive", "fail"};

struct Check {
  std::string name;
  Outcome outcome;
  std::string detail;
};

/// The one check that can fail a convergence run and says nothing of its learning.
inline constexpr const char* kSlowdownCheck = "Slowdown";

/// The earliest place at which two runs differ by more than a margin.
struct Divergence {
  int64_t step;
  std::string quantity;  ///< loss, grad_norm, eval_loss, fingerprint, audit, or a score's name
  std::optional<recorded::TensorName> operation;
};

/// The candidates' tokens/s over the references'.
struct RatioOfSpeeds {
  double value;
  std::optional<Interval> interval;
};

/// One task score of two models.
struct ScoreChange {
  struct Texts {
    std::string reference, candidate, change, interval, margin;
  };

  std::string key;
  double reference = 0;
  double candidate = 0;
  double margin = 0;  ///< in the score's own points, as the interval is
  int64_t samples = 0;
  std::optional<Interval> interval;  ///< of the candidate's less the reference's
  bool is_paired = false;            ///< by a bootstrap of the samples, and not from standard errors
  Texts texts;
  Check check;
  std::string note;   ///< why it is not a plain pass or failure
  std::string doubt;  ///< what a pass leaves open
};

/// Users' text, cut short and with no control characters.
struct DifferingSample {
  int64_t row;
  std::string prompt, expected, reference, candidate;
};

struct DifferingSamples {
  int64_t count = 0;
  int64_t total = 0;  ///< 0 if the files hold no outputs
  std::vector<DifferingSample> worst;
};

/// docs/margins.md sets the margins beside the measured gaps between healthy runs.
struct CompareSettings {
  static constexpr double kStrictLossMargin = 0.02;
  static constexpr double kGradMargin = 0.3;
  /// Near-ties send the same tokens to different experts, so a mixture's single steps scatter more.
  static constexpr double kMixtureWidening = 2;

  double threshold = 0.05;
  int64_t window = 10;
  bool strict = false;
  bool final_loss_only = false;
  std::optional<int64_t> steps;       ///< compare only so many
  std::optional<double> loss_margin;  ///< for each single loss
  std::optional<double> grad_margin;
  double fingerprint_scale = 1;
  double equivalence_margin = 0.01;
  std::optional<double> max_slowdown;
  std::optional<double> score_margin;  ///< for task scores, in place of the threshold
  std::vector<std::string> scores;     ///< the task scores that count; all if empty

  std::optional<double> point_margin() const {
    return strict ? loss_margin.value_or(kStrictLossMargin) : loss_margin;
  }
};

struct Comparison {
  std::string kind;  ///< convergence, throughput, seeds, scores or serving
  bool is_strict = false;
  bool is_final_loss_only = false;
  std::vector<std::string> reference;
  std::vector<std::string> candidate;
  std::vector<Platform> platforms;  ///< of all the runs
  std::string refusal;              ///< why the runs are not comparable
  std::string coverage;             ///< the part that was compared, if not the whole
  std::vector<Check> checks;
  std::vector<std::string> warnings;
  std::vector<Difference> differences;  ///< of execution and environment
  std::optional<double> final_loss_gap;
  std::optional<Divergence> first_divergence;
  bool fingerprints_agree = false;
  std::optional<RatioOfSpeeds> speed_ratio;
  std::vector<ScoreChange> score_changes;
  DifferingSamples differing;
  std::vector<std::vector<std::string>> points;  ///< of serving results: a header, then a row a pair
  Json figures = Json::object();                 ///< more keys for the JSON output, which nothing reads back
  PairedSeries curves;
  std::string curve_name;
  std::string unit = "step";

  Verdict verdict() const;
  /// The reason for the verdict, in a sentence.
  std::string summary() const;
  /// Such as "step 0, layer 0, rope, forward", or nothing.
  std::string divergence_text() const;
  /// Of two checks with one name, keeps the more severe.
  void add(Check check);
  void warn(const std::string& message);
  /// Keeps the earliest; of two at one step, the first that was noted.
  void note_divergence(const Divergence& found);
  /// Takes in the checks and warnings of a comparison of some of these runs, which `label` names.
  void include(const Comparison& part, const std::string& label);
};

/// |candidate - reference| as a share of |reference| or of `floor`, whichever is more. 0 if they are equal.
double floored_gap(double reference, double candidate, double floor);
inline double relative_gap(double reference, double candidate) {
  return floored_gap(reference, candidate, 0);
}
/// A small fraction as a percentage with three figures.
std::string gap_text(double fraction);

/// Chooses the comparison by the runs' kind, number and seeds. Each side has at least one run.
Comparison compare_runs(const Runs& references, const Runs& candidates, const CompareSettings& settings);
/// Only the speeds, whatever else the runs hold. Each side holds repeats.
Comparison compare_speeds(const Runs& references, const Runs& candidates, std::optional<double> max_slowdown);

}  // namespace accelbench
