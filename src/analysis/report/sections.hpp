// The parts of the page: at its top the findings on convergence, scores, speed and cost, and then the
// sections.
#pragma once

#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {

struct Finding {
  Tone tone = Tone::neutral;
  std::string figure;
  std::string detail;
  /// A clause for the verdict is "SUBJECT CLAIM". Two findings about one pair of runs can share a subject.
  std::string subject;
  std::string claim;
  std::string reference;
  std::string short_claim;  ///< without the reference's name
  std::vector<std::string> caveats;
};

/// Each gives nothing if the files do not bear on its question.
std::optional<Finding> convergence_finding(const Inputs& inputs);
std::optional<Finding> scores_finding(const Inputs& inputs);
std::optional<Finding> speed_finding(const Inputs& inputs);
std::optional<Finding> serving_finding(const Inputs& inputs);
/// These three are from the first cost report, and have no clause.
std::optional<Finding> cost_finding(const Inputs& inputs);
std::optional<Finding> priced_speed_finding(const Inputs& inputs);
std::optional<Finding> priced_serving_finding(const Inputs& inputs);
/// Its claim is a whole clause.
std::optional<Finding> fleet_finding(const Inputs& inputs);
/// Whether the runs are all nodes of a fleet, with nothing to choose between them and none to speak for the
/// rest.
bool is_about_a_fleet(const Inputs& inputs);
/// The claims of these two are whole clauses too.
std::optional<Finding> plan_finding(const Inputs& inputs);
std::optional<Finding> suite_finding(const Inputs& inputs);
/// Whether the page has only the suite's own verdicts to give.
bool is_about_a_suite(const Inputs& inputs);

struct Findings {
  std::optional<Finding> convergence;
  std::optional<Finding> scores;
  std::optional<Finding> speed;
  std::optional<Finding> serving;
  std::optional<Finding> fleet;
};

/// Empty if there is nothing to say but the cost.
std::string verdict_sentence(const Inputs& inputs, const Findings& found);
/// The first screen, as keys of the page.
Json opening(const Inputs& inputs);

/// A row for each file that was given.
Grid files_grid(const Inputs& inputs);

/// Each adds nothing unless the files hold something for it.
using FillSection = void(Section& section, const Inputs& inputs);
FillSection fill_fleet, fill_throughput, fill_convergence, fill_scores, fill_serving, fill_audits, fill_plans,
    fill_suite, fill_step, fill_memory, fill_power, fill_scaling, fill_sweeps, fill_cost, fill_trends,
    fill_environments, fill_warnings, fill_files;

}  // namespace accelbench::report
