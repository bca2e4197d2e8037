// Like warnings are said once, with the runs that they are about.
#pragma once

#include "util/json.hpp"

namespace accelbench::report {

struct Warning {
  std::string text;
  std::string about;  ///< may be empty
};

/// Joins those that differ only in their figures, or in a "NAME: " before them, for a rank, a result or one
/// of the `names`. The figures become ranges. There is one for each that is given, with no text if an earlier
/// one took it in.
std::vector<Warning> merged_warnings(const std::vector<Warning>& warnings,
                                     const std::vector<std::string>& names);

/// Does that to the callouts that are labelled "Warning", across all sections, and drops those that the first
/// screen has said. A section that this empties is dropped too.
void merge_warnings(Json& page, const std::vector<std::string>& names);

}  // namespace accelbench::report
