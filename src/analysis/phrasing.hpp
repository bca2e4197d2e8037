// Figures and names as text, for the outputs of several commands.
#pragma once

#include <string>

namespace accelbench {

/// Grouped, to two decimals; below 1, to three figures. `value` is not negative.
std::string figure_text(double value);
/// That, as "$1,234.56" or "$0.10".
std::string dollar_text(double dollars);
/// The same, but without cents from $100 up.
std::string round_dollar_text(double dollars);

/// "1 run", "1,200 runs".
std::string counted(size_t count, const std::string& noun);

/// Users' text on one line, with nothing left in it that Markdown, HTML or a mention would act on.
std::string markdown_text(const std::string& text);

}  // namespace accelbench
