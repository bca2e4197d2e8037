#include "cli/option_values.hpp"

#include <algorithm>
#include <array>

namespace accelbench {
namespace {

bool is_literal_value(std::string_view text) {
  const auto can_start = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  const auto can_follow = [&](char c) {
    return can_start(c) || (c >= 'A' && c <= 'Z') || contains("-._", {&c, 1});
  };
  return !text.empty() && can_start(text.front()) && std::ranges::all_of(text, can_follow);
}

/// The words that stand alone between a list's separators, before the default in brackets.
std::vector<std::string> values_listed_in(std::string help) {
  help = help.substr(0, help.find(" ["));
  constexpr std::array<std::string_view, 6> kSeparators{"such as ", "one of ", " as ", ", or ", ", ", ": "};
  for (const std::string_view separator : kSeparators) {
    for (size_t at = 0; (at = help.find(separator, at)) != std::string::npos;)
      help.replace(at, separator.size(), "\n");
  }
  constexpr std::string_view kOr = " or ";
  std::vector<std::string> words;
  std::istringstream pieces(help);
  for (std::string piece; std::getline(pieces, piece);) {
    // "fp32 or bf16" is two values, but "for each side or file" is none.
    const std::string first = piece.substr(0, piece.find(kOr));
    if (!is_literal_value(first)) continue;
    words.push_back(first);
    const std::string second = piece.substr(std::min(piece.size(), first.size() + kOr.size()));
    if (is_literal_value(second)) words.push_back(second);
  }
  return words;
}

}  // namespace

OptionValues values_of(const Option& option) {
  const std::string& kind = option.value_name;
  if (option.takes == Option::Takes::flag) return {};
  if (kind == "FILE") return {.paths = OptionValues::Paths::files};
  if (kind == "DIR") return {.paths = OptionValues::Paths::folders};
  return {.paths = kind == "MODEL" || kind == "DATA" ? OptionValues::Paths::files : OptionValues::Paths::none,
          .words = values_listed_in(option.help)};
}

bool takes_several(const Option& option) {
  return option.takes == Option::Takes::list || option.takes == Option::Takes::positional;
}

}  // namespace accelbench
