// What a benchmark reports to MAD, in both directions: the `performance:` line and the `multiple_results`
// CSV.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "analysis/suite/catalogue.hpp"
#include "analysis/suite/csv_table.hpp"
#include "util/json.hpp"

namespace accelbench::suite {

/// The name of the fault that --inject-fault planted, or nothing.
std::string planted_fault(const Json& result);
/// A result file's figures, the headline first. A run that did not complete, or had a planted fault, gives
/// one row with no figure.
CsvTable result_table(const Json& result);
/// "performance: NUMBER METRIC\n", or nothing for a run with no figure.
std::string mad_performance_line(const Json& result);
std::string mad_results_csv(const Json& result);

/// The performance and metric of a script's log. Throws BadInput if it has none, or two that disagree.
Row read_performance(std::string_view log);
/// A row with no usable figure gets an empty performance. Throws BadInput.
CsvTable read_multiple_results(const std::filesystem::path& path);
/// The first line of the log that the scan objects to, or nothing.
std::string_view find_error_line(std::string_view log, const LogScan& scan);

}  // namespace accelbench::suite
