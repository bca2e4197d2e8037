// An output of `compare`, as evidence for a decision.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

struct StoredVerdict {
  Verdict verdict;
  std::string reason;
  std::vector<Platform> platforms;  ///< of the runs
  std::vector<std::string> warnings;
  bool is_of_scores = false;  ///< and of no training runs, so that a pass says nothing of convergence
};

/// A pass that did not rest on every check is read as inconclusive. Throws BadInput.
StoredVerdict read_verdict(const Fields& comparison);
/// The same, or nothing if the file is not an output of `compare`.
std::optional<StoredVerdict> read_verdict_file(const LogSource& source);

/// Whether a sentence beside a stored pass shows that some check did not count, or could not fail.
bool undermines_pass(std::string_view sentence);
/// Whether the reason for a pass says that the runs shared only some of their steps.
bool is_of_a_part(std::string_view reason);

}  // namespace accelbench
