// The answers to the three questions, as the top of the page gives them.
#pragma once

#include "analysis/report/inputs.hpp"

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
std::optional<Finding> speed_finding(const Inputs& inputs);
std::optional<Finding> cost_finding(const Inputs& inputs);

struct Findings {
  std::optional<Finding> convergence;
  std::optional<Finding> speed;
  std::optional<Finding> cost;
};

/// The page's opening.
std::string verdict_sentence(const Inputs& inputs, const Findings& found);

}  // namespace accelbench::report
