// Command lines and lists. No shell is involved, so `$`, `;`, `*` and the like are plain characters.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace accelbench::suite {

using Strings = std::vector<std::string>;

/// Splits at spaces, with a POSIX shell's quotes and backslashes. Nothing if a quote is left open.
std::optional<Strings> split_argv(std::string_view text);
/// The text that split_argv, or a shell, turns back into these arguments.
std::string quote_argv(Strings argv);

/// The trimmed parts that are not empty. A backslash before the separator makes it a plain character.
Strings split_list(std::string_view text, char separator);

inline bool has_item(const Strings& list, std::string_view item) {
  return std::ranges::count(list, item) > 0;
}

}  // namespace accelbench::suite
