// Picking lines and numbers out of a program's console output.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace accelbench {

/// Calls `take` with each line that holds `marker`, and the marker's place in it. A lone CR also ends a line.
void for_each_line_with(std::string_view text, std::string_view marker,
                        const std::function<void(std::string_view line, size_t at)>& take);

/// The word that follows `label` and any spaces. It ends at a space, a bar, a slash or a colour code.
std::string_view word_after(std::string_view line, std::string_view label);

/// That word as a number, less any punctuation around it. A finite one that ends the text may have been cut
/// short, and gives nothing.
std::optional<double> number_after(std::string_view line, std::string_view label);

/// The 50 of "LABEL 6/ 50".
std::optional<double> total_after(std::string_view line, std::string_view label);

}  // namespace accelbench
