// The file of `score`, which holds the outputs so far whatever becomes of the run.
#pragma once

#include <map>

#include "analysis/scoring/score_file.hpp"
#include "cli/outputs.hpp"

namespace accelbench {

class ScoreOutput {
 public:
  /// `head` has every key but the samples.
  ScoreOutput(Json head, std::string path);

  size_t samples() const { return samples_.size(); }
  /// Saves the file now and then, in case the process is killed.
  void add(const Json& batch);
  /// `totals` has sacrebleu's `scores`, `signatures` and `warnings`. Throws BadInput unless the samples give
  /// the same scores.
  void complete(const Json& totals);
  void abandon(scoring::Status status, const std::string& reason);
  /// Writes the file and prints the table. Throws RunFailed.
  void finish(Outputs& outputs);

 private:
  std::string text() const;
  std::string table() const;
  bool save();

  Json head_;
  std::map<int64_t, Json> samples_;  ///< by row
  std::vector<scoring::Score> scores_;
  std::string path_;  ///< empty for a stream, which can be written only once
  double saved_at_s_ = 0;
};

}  // namespace accelbench
