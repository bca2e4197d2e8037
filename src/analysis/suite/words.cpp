#include "analysis/suite/words.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "util/text.hpp"

namespace accelbench::suite {

std::optional<Words> split_words(std::string_view text) {
  Words words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && contains("\"\\$`", text.substr(i + 1, 1))));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  return quote == 0 ? std::optional(words) : std::nullopt;
}

std::string quote_words(const Words& words) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("-_=+.,:/@%", {&c, 1});
  };
  Words quoted;
  for (const std::string& word : words) {
    std::string inner;
    for (const char c : word) inner += c == '\'' ? R"('\'')" : std::string(1, c);
    quoted.push_back(!word.empty() && std::ranges::all_of(word, is_plain) ? word
                                                                          : fmt::format("'{}'", inner));
  }
  return join(quoted, " ");
}

Words split_list(std::string_view text, char separator) {
  Words parts(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == separator) {
      parts.emplace_back();
      continue;
    }
    if (text[i] == '\\' && text.substr(i + 1).starts_with(separator)) ++i;
    parts.back() += text[i];
  }
  for (std::string& part : parts) part = std::string(trimmed(part));
  std::erase(parts, "");
  return parts;
}

bool has_word(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace accelbench::suite
