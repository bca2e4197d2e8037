// A model's scores on a task: from `score`, or from lm-evaluation-harness.
#pragma once

#include "analysis/logs/log_source.hpp"
#include "analysis/scoring/statistics.hpp"
#include "util/fields.hpp"

namespace accelbench::scoring {

inline constexpr std::string_view kScoreSchema = "accelbench.score/1";

enum class Status { complete, running, interrupted, failed };

struct Score {
  std::string key;   ///< such as bleu, or hellaswag/acc
  std::string name;  ///< for people
  double value = 0;
  int64_t samples = 0;
  double full_marks = 1;
  double chance = 0;  ///< a model may reach it without doing the task
  bool is_higher_better = true;
  std::string blind_spot;  ///< why it says nothing of these samples, if so
  std::optional<double> standard_error;
  SampleStatistics statistics;  ///< empty if the file has none
  std::string samples_digest;   ///< of the questions to which the statistics belong

  /// Sets the full marks and the chance of a metric such as bleu or acc.
  void set_scale(std::string_view metric);
  /// A value on its scale, as text.
  std::string text(double figure) const;
};

struct Sample {
  int64_t row = 0;
  std::string prompt;  ///< of a conversation, the last message
  std::string reference;
  std::string output;
};

struct ScoreFile {
  std::filesystem::path path;
  std::string name;  ///< for messages
  std::string tool;
  std::string label;
  std::string model;
  Json task = Json::object();      ///< what two files must share
  Json settings = Json::object();  ///< what they need not
  std::string shortfall;           ///< why it has no scores, to follow its name
  std::vector<Score> scores;
  std::vector<Sample> samples;  ///< only `score` gives them
  std::vector<std::string> warnings;
};

/// Nothing if the source is another kind of file. Throws BadInput, as the next two do.
std::optional<ScoreFile> read_scores(const LogSource& source);
ScoreFile read_own_scores(const Fields& file, const std::filesystem::path& path);
/// Also reads the samples_*.jsonl files beside it.
ScoreFile read_lm_eval(const Fields& file, const std::filesystem::path& path);

/// BLEU, chrF, ROUGE-L and exact match, from the `samples` of a score file.
std::vector<Score> score_samples(const std::vector<Fields>& samples);

}  // namespace accelbench::scoring

template <>
inline constexpr auto accelbench::kNames<accelbench::scoring::Status> =
    std::array{"complete", "running", "interrupted", "failed"};
