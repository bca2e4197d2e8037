// A comparison as a terminal, a program, a pull request and a CI server each want it.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

inline constexpr std::string_view kCompareSchema = "accelbench.compare/1";

std::string comparison_table(const Comparison& comparison);
Json comparison_json(const Comparison& comparison);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_junit(const Comparison& comparison);

/// Such as "NOT COMPARABLE".
std::string verdict_text(Verdict verdict);
/// A test case for each check, of the class accelbench.KIND, and the `table` that `command` prints.
std::string junit_xml(const std::string& command, const std::string& kind, const std::vector<Check>& checks,
                      const std::string& table);

/// Both curves in a few lines of ASCII. Empty if there are fewer than two points.
std::string plot_curves(const Comparison& comparison);

}  // namespace accelbench
