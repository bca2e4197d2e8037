#include "analysis/logs/lines.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// "nan" for "nan,", "'nan'" or "tensor(nan)". A comma between digits stays, so "1,000" is not taken for 1.
std::string_view without_punctuation(std::string_view word) {
  if (word.starts_with("tensor(")) word.remove_prefix(word.find('('));
  word.remove_prefix(std::min(word.find_first_not_of("([#'\""), word.size()));
  const size_t end = std::min(word.find_first_of(",;:)]}'\""), word.size());
  if (end + 1 < word.size() && std::isdigit(static_cast<unsigned char>(word[end + 1])) != 0) return word;
  return word.substr(0, word.substr(0, end).ends_with('.') ? end - 1 : end);
}

}  // namespace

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
  if (word.empty()) return std::nullopt;
  std::optional<double> number = parse_double(word);
  if (!number) return parse_double(without_punctuation(word));
  return word.end() == line.end() && std::isfinite(*number) ? std::nullopt : number;
}

std::optional<double> total_after(std::string_view line, std::string_view label) {
  const std::string_view count = word_after(line, label);
  if (count.empty()) return std::nullopt;
  line.remove_prefix(count.end() - line.begin());
  return trimmed(line).starts_with('/') ? number_after(line, "/") : std::nullopt;
}

}  // namespace accelbench
