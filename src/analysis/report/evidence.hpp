// All that the files hold, read and judged.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/stored_verdict.hpp"
#include "analysis/report/quote.hpp"
#include "analysis/report/run.hpp"
#include "analysis/report/section.hpp"

namespace accelbench::report {

struct Judgement {
  const Run* reference;  ///< null for a run that fails by itself, with nothing to hold it against
  const Run* candidate;
  Comparison comparison;
};

struct GivenVerdict {
  std::string file;
  StoredVerdict stored;
};

enum class Hosts { hidden, shown };

struct Evidence {
  /// A file named twice counts once. `column` chooses among a table's losses. Throws BadInput.
  Evidence(const std::vector<std::string>& files, const std::string& column, const CompareSettings& rules,
           Hosts hosts = Hosts::hidden);
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  CompareSettings settings;
  std::deque<Run> runs;
  std::vector<Quote> quotes;
  std::vector<GivenVerdict> verdicts;  ///< outputs of `compare`
  /// Outputs of other commands, which the page has no section for.
  std::vector<std::string> left_out;

  Runs learners;                      ///< convergence runs and training logs
  std::vector<Judgement> judgements;  ///< the worst first
  Runs unjudged;                      ///< learners that have no partner
  /// Of the worst verdict: here, from `compare` or behind a cost. Neutral if there is none.
  Tone learning = Tone::neutral;
  std::vector<Platform> passed;  ///< those in any of the verdicts that passed
  Runs timed;                    ///< throughput runs that have a speed
  Runs current;                  ///< all of those or, if they are many, the newest of each set-up
  Runs untimed;                  ///< the other throughput runs

  bool learning_fails() const { return learning == Tone::bad; }
  bool withholds_advice() const { return learning >= Tone::caution; }
};

}  // namespace accelbench::report
