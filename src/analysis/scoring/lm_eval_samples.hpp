// The samples_TASK_DATE.jsonl files that lm-evaluation-harness writes with --log_samples.
#pragma once

#include <map>

#include "analysis/scoring/score_file.hpp"

namespace accelbench::scoring {

class LoggedSamples {
 public:
  /// Of those tasks whose files lie beside `results`. Throws BadInput.
  LoggedSamples(const std::filesystem::path& results, const std::vector<std::string>& tasks);

  /// Gives `score` its samples, if all are there and one of our formulas makes its value of them. `metric` is
  /// as in the results, such as "acc,none".
  void fill(const std::string& metric, Score& score) const;

 private:
  struct Answer {
    double value;
    double weight;
    uint64_t question;
  };

  void add(size_t task, const Fields& line);

  /// By metric, and then by task and document, since several ranks write them in another order.
  std::map<std::string, std::map<std::pair<size_t, int64_t>, Answer>> answers_;
};

}  // namespace accelbench::scoring
