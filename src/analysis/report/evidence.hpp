// All that the files hold, read and judged.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/report/quote.hpp"
#include "analysis/report/run.hpp"

namespace accelbench::report {

struct Judgement {
  const Run* reference;  ///< null for a run that fails by itself, with nothing to hold it against
  const Run* candidate;
  Comparison comparison;
};

struct Evidence {
  /// A file named twice counts once. `column` chooses among a table's losses. Throws BadInput.
  Evidence(const std::vector<std::string>& files, const std::string& column, const CompareSettings& rules);
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  CompareSettings settings;
  std::deque<Run> runs;
  std::vector<Quote> quotes;
  /// Outputs of other commands, which the page has no section for.
  std::vector<std::string> left_out;

  Runs learners;                      ///< convergence runs and training logs
  std::vector<Judgement> judgements;  ///< the worst first
  const Run* unjudged = nullptr;      ///< the first learner, if nothing was held against it
  std::vector<Platform> passed;       ///< those in a comparison that passed, here or behind a cost
  Runs timed;                         ///< throughput runs that finished
  Runs current;                       ///< all of those or, if they are many, the newest of each set-up
  Runs unfinished;                    ///< the other throughput runs

  /// Whether any comparison, here or behind a cost, says that runs do not learn the same.
  bool learning_fails() const;
};

}  // namespace accelbench::report
