// Reading the files of a report, whatever their kinds.
#pragma once

#include "analysis/report/evidence.hpp"

namespace accelbench::report {

/// Fills the runs, quotes, verdicts and what is left out, under the files' short names. Throws BadInput.
void read_inputs(const std::vector<std::string>& files, const std::string& column, Evidence& evidence);

}  // namespace accelbench::report
