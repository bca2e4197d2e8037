// A result as MAD takes it from a script: the `performance:` line and the `multiple_results` CSV.
#pragma once

#include "analysis/suite/csv_table.hpp"
#include "result/result.hpp"

namespace accelbench::suite {

/// A row for each metric, the headline first. A run that did not complete, or had an injected fault, gives
/// one row with no figure.
CsvTable mad_table(const recorded::Result& result);
/// "performance: NUMBER METRIC\n", or nothing for a run with no figure.
std::string mad_performance_line(const recorded::Result& result);

}  // namespace accelbench::suite
