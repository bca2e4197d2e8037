// All that `compare` and `report` do with runs, for the targets that read them.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench::fuzz {

void write_reports(const Comparison& comparison);

/// Compares them each way, with themselves and as sets of seeds, and writes every kind of report.
void compare_runs(const RunFile& first, const RunFile& second);

void make_page(const std::vector<std::string>& files);

}  // namespace accelbench::fuzz
