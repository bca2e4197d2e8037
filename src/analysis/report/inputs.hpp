// The files of a report, read, sorted by kind and compared.
#pragma once

#include <deque>

#include "analysis/compare/stored_verdict.hpp"
#include "analysis/compare/task_scores.hpp"
#include "analysis/cost/cost_report.hpp"
#include "analysis/fleet/fleet.hpp"
#include "analysis/report/plan_file.hpp"
#include "analysis/report/run.hpp"
#include "analysis/report/section.hpp"
#include "analysis/report/suite_file.hpp"
#include "analysis/serving/serving.hpp"

namespace accelbench::report {

struct RunComparison {
  const Run* reference;  ///< null for a run that has no reference and fails by itself
  const Run* candidate;
  Comparison comparison;
};

struct ScoreComparison {
  const scoring::ScoreFile* reference;
  const scoring::ScoreFile* candidate;
  Comparison comparison;
};

struct VerdictFile : StoredVerdict {
  std::string name;
};

struct CostFile : cost::CostReport {
  std::string name;
};

struct FleetFile : fleet::Fleet {
  std::string name;  ///< empty for the fleet of the page's own runs
};

struct Inputs {
  struct OfSuite {
    SuiteFile table;
    std::vector<RunFile> runs;
    std::vector<serving::Results> servings;
  };

  /// A file named twice counts once. `column` chooses among a table's losses. Unless `is_fleet` says that
  /// the runs are a fleet, their places and dates must. Throws BadInput.
  Inputs(const std::vector<std::string>& files, const std::string& column, const CompareSettings& rules,
         Hosts hosts = Hosts::hidden, bool is_fleet = false);
  /// A suite's entries need have nothing to do with each other, so none is compared with another.
  Inputs(OfSuite folder, Hosts hosts);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  CompareSettings settings;
  std::string note;  ///< the user's own words, for the top of the page
  std::deque<Run> runs;
  std::vector<CostFile> costs;
  std::vector<VerdictFile> verdicts;  ///< outputs of `compare`
  std::vector<FleetFile> fleets;
  std::vector<serving::Results> servings;
  std::vector<PlanFile> plans;
  std::vector<SuiteFile> suites;
  bool is_suites_folder = false;
  std::vector<std::string> left_out;  ///< outputs of other commands, for which the page has no section

  Runs timed;    ///< results that have a speed; a recording is a convergence run too
  Runs current;  ///< all of those or, if they are many, the newest of each configuration
  Runs untimed;  ///< throughput runs that have none

  Runs convergence_runs;                   ///< with training logs
  std::vector<RunComparison> comparisons;  ///< the worst first
  Runs unpaired;
  bool could_pair_otherwise = false;
  /// Of the worst verdict on convergence: the page's own, or one in a file. Neutral if there is none.
  Tone convergence = Tone::neutral;
  std::vector<Platform> passed;  ///< those in any of the verdicts that passed

  std::vector<scoring::ScoreFile> scores;
  std::vector<VerdictFile> score_verdicts;         ///< outputs of `compare` that are of scores alone
  std::vector<ScoreComparison> score_comparisons;  ///< the worst first
  std::vector<const scoring::ScoreFile*> unpaired_scores;
  Tone quality = Tone::neutral;  ///< of the worst verdict on scores
  bool shows_samples = false;    ///< whether the page may quote prompts and outputs

  /// The current runs, then the convergence runs that are not among them.
  Runs current_and_convergence_runs() const;
  /// Scores that do not pass count as convergence that does not.
  Tone learning() const { return std::max(convergence, quality); }
  bool convergence_fails() const { return learning() == Tone::bad; }
  bool withholds_advice() const { return learning() >= Tone::caution; }
};

/// Adds each file to the list of its kind. Throws BadInput, also if the page has no section for any.
void read_files(Inputs& inputs, const std::vector<std::string>& files, const std::string& column,
                Hosts hosts);

}  // namespace accelbench::report
