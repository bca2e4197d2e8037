#include "analysis/logs/lines.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace accelbench {

void for_each_line_with(std::string_view text, std::string_view marker,
                        const std::function<void(std::string_view line, size_t at)>& take) {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  for (size_t at = find_text(text, marker); at != std::string_view::npos; at = find_text(text, marker)) {
    size_t start = at;
    while (start > 0 && !ends_line(text[start - 1])) --start;
    // The line keeps its ending, which shows that it is whole.
    const size_t end = std::find_if(text.begin() + at, text.end(), ends_line) - text.begin();
    take(text.substr(start, end + 1 - start), at - start);
    text.remove_prefix(end);
  }
}

std::string_view word_after(std::string_view line, std::string_view label) {
  const size_t at = find_text(line, label);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(std::min(line.find_first_not_of(" \t", at + label.size()), line.size()));
  const auto ends_word = [](unsigned char c) { return c <= ' ' || c == '|' || c == '/'; };
  return {line.begin(), std::ranges::find_if(line, ends_word)};
}

std::optional<double> number_after(std::string_view line, std::string_view label) {
  const std::string_view word = word_after(line, label);
  return word.empty() || word.end() == line.end() ? std::nullopt : parse_double(word);
}

}  // namespace accelbench
