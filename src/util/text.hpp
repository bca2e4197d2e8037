// Small text helpers, and fmt::format. None depends on the locale. The engine sees LibTorch's own version of
// fmt, so no type of fmt may appear in a shared signature.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace accelbench {

std::string fixed(double value, int decimals);
std::string significant(double value, int digits);
std::string percent(double fraction, int decimals);
/// 1234567 as "1,234,567".
std::string grouped(int64_t value);
/// A rate to four figures or more, grouped when large.
std::string human_rate(double value);
std::string human_bytes(double bytes);
std::string human_duration(double seconds);

/// As string_view::find, but several times faster over a long text.
size_t find_text(std::string_view text, std::string_view part);
bool contains(std::string_view text, std::string_view part);

/// `extension` has its dot. Letter case does not matter.
bool has_extension(std::string_view name, std::string_view extension);
std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string replaced(std::string_view text, std::string_view part, std::string_view substitute);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// Replaces control characters other than line feeds, so that a user's text cannot drive a terminal.
std::string printable(std::string_view text);
/// With U+FFFD for what is not UTF-8, which a file's name need not be.
std::string valid_utf8(std::string_view text);
/// Valid, printable, and safe in HTML or XML, in an attribute too.
std::string markup_text(std::string_view text);
/// In quotes, and cut short if long.
std::string in_quotes(std::string_view text);
/// " Did you mean 'x'?" if a choice is close to `word`, else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& choices);

/// The whole of `text` as a number, or nothing. A double may be infinite or NaN.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_double(std::string_view text);

}  // namespace accelbench
