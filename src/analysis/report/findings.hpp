// The answers to the three questions, as the top of the page gives them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/report/evidence.hpp"
#include "analysis/report/section.hpp"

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
std::optional<Finding> learning_finding(const Evidence& evidence);
std::optional<Finding> speed_finding(const Evidence& evidence);
std::optional<Finding> cost_finding(const Evidence& evidence);

struct Findings {
  std::optional<Finding> learning;
  std::optional<Finding> speed;
  std::optional<Finding> cost;
};

/// The page's opening.
std::string verdict_sentence(const Evidence& evidence, const Findings& found);

}  // namespace accelbench::report
