#include "analysis/suite/argv.hpp"

#include <cctype>
#include <utility>

#include "util/text.hpp"

namespace accelbench::suite {

std::optional<Strings> split_argv(std::string_view text) {
  Strings argv;
  bool is_in_argument = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      is_in_argument = false;
      continue;
    }
    if (!std::exchange(is_in_argument, true)) argv.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && contains("\"\\$`", text.substr(i + 1, 1))));
    if (escapes) {
      argv.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      argv.back() += c;
    }
  }
  return quote == 0 ? std::optional(argv) : std::nullopt;
}

std::string quote_argv(Strings argv) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("-_=+.,:/@%", {&c, 1});
  };
  for (std::string& argument : argv) {
    if (argument.empty() || !std::ranges::all_of(argument, is_plain))
      argument = fmt::format("'{}'", replaced(argument, "'", R"('\'')"));
  }
  return join(argv, " ");
}

Strings split_list(std::string_view text, char separator) {
  Strings parts(1);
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

}  // namespace accelbench::suite
