#include "util/text.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

namespace accelbench {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string fixed(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }

std::string significant(double value, int digits) { return fmt::format("{:.{}g}", value, digits); }

std::string percent(double fraction, int decimals) { return fixed(100 * fraction, decimals) + "%"; }

std::string grouped(int64_t value) {
  // Before version 10, fmt groups a negative number as if it were unsigned.
  const auto bits = static_cast<uint64_t>(value);
  return fmt::format("{}{}", value < 0 ? "-" : "", fmt::group_digits(value < 0 ? -bits : bits));
}

std::string human_rate(double value) {
  return value >= 1000 && value < 1e18 ? grouped(std::llround(value)) : significant(value, 4);
}

std::string human_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", fixed(bytes, unit == 0 ? 0 : 1), kUnits[unit]);
}

std::string human_duration(double seconds) {
  if (seconds < 1) return significant(seconds * 1000, 3) + " ms";
  if (seconds < 100) return significant(seconds, 3) + " s";
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

size_t find_text(std::string_view text, std::string_view part) {
  if (text.empty() || part.empty()) return text.find(part);
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

bool contains(std::string_view text, std::string_view part) {
  return find_text(text, part) != std::string_view::npos;
}

bool has_extension(std::string_view name, std::string_view extension) {
  return boost::iends_with(name, extension);
}

// Boost's to_lower_copy consults the locale for each character, which is too slow for a whole log.
std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view trimmed(std::string_view text) {
  return boost::trim_copy_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
}

std::string replaced(std::string_view text, std::string_view part, std::string_view substitute) {
  return boost::replace_all_copy(std::string(text), part, substitute);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::join(parts, separator);
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; }, '?');
  return safe;
}

std::string valid_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string markup_text(std::string_view text) {
  std::string escaped;
  for (const char c : valid_utf8(printable(text))) {
    if (contains("<>&\"'", {&c, 1})) {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += c;
    }
    // U+FFFE and U+FFFF are valid UTF-8, but XML forbids them. Their last byte is all that U+FFFD changes.
    if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf")) escaped.back() = '\xbd';
  }
  return escaped;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 200;
  return fmt::format("'{}{}", text.substr(0, kLongest), text.size() > kLongest ? "...'" : "'");
}

std::string suggestion(std::string_view word, const std::vector<std::string>& choices) {
  const std::string lower = lowercase(word.substr(0, 100));
  const size_t farthest = std::max<size_t>(2, lower.size() / 3);
  const auto distance = [&](const std::string& choice) {
    return choice.size() > lower.size() + farthest ? choice.size() : edit_distance(lower, lowercase(choice));
  };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest == choices.end() || distance(*nearest) > farthest) return "";
  return fmt::format(" Did you mean {}?", in_quotes(*nearest));
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_double(std::string_view text) { return parse_whole<double>(text); }

}  // namespace accelbench
