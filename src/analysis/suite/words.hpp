// Command lines as words. No shell is involved, so `$`, `;`, `*` and the like are plain characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace accelbench::suite {

using Words = std::vector<std::string>;

/// Splits at spaces, with a POSIX shell's quotes and backslashes. Nothing if a quote is left open.
std::optional<Words> split_words(std::string_view text);
/// The text that split_words, or a shell, turns back into these words.
std::string quote_words(const Words& words);

/// The trimmed parts that are not empty. A backslash before the separator makes it a plain character.
Words split_list(std::string_view text, char separator);

bool has_word(const Words& words, std::string_view word);

}  // namespace accelbench::suite
