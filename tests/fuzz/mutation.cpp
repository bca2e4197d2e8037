#include "tests/fuzz/mutation.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace accelbench::fuzz {
namespace {

constexpr std::array kNumbers{"0",
                              "-0.0",
                              "1",
                              "-1",
                              "2",
                              "3",
                              "0.5",
                              "0.999999999999",
                              "1024",
                              "4096",
                              "1048576",
                              "16777216",
                              "2147483647",
                              "4294967296",
                              "999999999999999",
                              "9223372036854775807",
                              "-9223372036854775808",
                              "18446744073709551615",
                              "1e30",
                              "1e-30",
                              "1.7e308",
                              "-1.7e308",
                              "5e-324",
                              "NaN"};
constexpr std::array kOtherValues{"null",
                                  "true",
                                  "false",
                                  "[]",
                                  "{}",
                                  "[null]",
                                  "[{}]",
                                  "\"\"",
                                  "\"x\"",
                                  "\"\\u0000\"",
                                  "\"-9223372036854775808\"",
                                  "\"<é>\"",
                                  "",
                                  "\xff"};

struct Span {
  size_t start;
  size_t size;
};

/// The first run of `characters` from `from` on, or an empty span at the end.
Span run_of(const std::string& text, std::string_view characters, size_t from) {
  const size_t start = std::min(text.find_first_of(characters, from), text.size());
  return {start, std::min(text.find_first_not_of(characters, start), text.size()) - start};
}

/// The value of the next key of a JSON text.
Span value_after(const std::string& text, size_t from) {
  const size_t colon = text.find("\":", from);
  const size_t start = colon == std::string::npos ? text.size() : colon + 2;
  size_t end = start;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (depth < 0 || (depth == 0 && (c == ',' || c == '\n'))) break;
  }
  return {start, end - start};
}

Span line_at(const std::string& text, size_t place) {
  const size_t start = place == 0 ? 0 : text.rfind('\n', place - 1) + 1;
  return {start, std::min(text.find('\n', place), text.size() - 1) + 1 - start};
}

}  // namespace

void mutate(std::string& text, std::mt19937& random) {
  if (text.empty()) return;
  const auto below = [&](size_t bound) { return random() % bound; };
  const auto replace = [&](Span span, const std::string& with) { text.replace(span.start, span.size, with); };
  const auto copy = [&](Span span) { return text.substr(span.start, span.size); };
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_";
  const size_t place = below(text.size());
  const size_t other = below(text.size());
  const std::string number = kNumbers.at(below(kNumbers.size()));
  switch (below(12)) {
    case 0:
      return text.resize(place);
    case 1:
      return replace({place, 1}, std::string(1, static_cast<char>(below(256))));
    case 2:
      return replace(line_at(text, place), "");
    case 3:
      return replace({line_at(text, place).start, 0}, copy(line_at(text, other)));
    case 4:
      return replace(run_of(text, kLetters, place), copy(run_of(text, kLetters, other)));
    case 5:
      return replace(value_after(text, place), copy(value_after(text, other)));
    case 6:
    case 7:
      return replace(value_after(text, place), kOtherValues.at(below(kOtherValues.size())));
    case 8:
    case 9:
      return replace(value_after(text, place), number);
    default:
      return replace(run_of(text, "0123456789.", text.find_first_not_of("0123456789.", place)), number);
  }
}

}  // namespace accelbench::fuzz
