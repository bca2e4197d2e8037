#include "util/csv_number.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "util/text.hpp"

namespace accelbench::csv {
namespace {

constexpr std::array<std::string_view, 6> kGroupMarks{",", ".", " ", "'", "\u00a0", "\u202f"};

std::optional<double> parse_with_mark(std::string_view cell, char decimal_mark) {
  std::string plain;
  while (!cell.empty()) {
    const auto group = std::ranges::find_if(kGroupMarks, [&](auto mark) { return cell.starts_with(mark); });
    if (cell.front() == decimal_mark || group == kGroupMarks.end()) {
      plain += cell.front() == decimal_mark ? '.' : cell.front();
      cell.remove_prefix(1);
      continue;
    }
    cell.remove_prefix(group->size());
    if (plain.empty() || std::min(cell.find_first_not_of("0123456789"), cell.size()) != 3)
      return std::nullopt;
  }
  return parse_double(plain);
}

}  // namespace

bool is_blank_cell(std::string_view cell) {
  if (cell.empty() || cell == "No log") return true;
  if (cell.size() > 4) return false;
  constexpr std::array<std::string_view, 6> kBlanks{"-", "na", "n/a", "#n/a", "null", "none"};
  return std::ranges::find(kBlanks, lowercase(cell)) != kBlanks.end();
}

std::optional<double> parse_measurement(std::string_view cell) {
  if (const std::optional<double> plain = parse_double(cell)) return plain;
  if (cell == "#NUM!" || cell == "#DIV/0!") return std::numeric_limits<double>::quiet_NaN();
  return parse_with_mark(cell, decimal_mark_of(cell).value_or('.'));
}

std::optional<char> decimal_mark_of(std::string_view cell) {
  const auto last = std::find_if(cell.rbegin(), cell.rend(), [](char c) { return c == '.' || c == ','; });
  return last == cell.rend() ? std::nullopt : std::optional(*last);
}

std::optional<double> parse_count(std::string_view cell, char decimal_mark) {
  if (const std::optional<int64_t> plain = parse_integer(cell)) return static_cast<double>(*plain);
  const std::optional<double> grouped = parse_with_mark(cell, decimal_mark);
  return grouped ? grouped : parse_measurement(cell);
}

bool DecimalMark::agrees(std::string_view cell) {
  const std::optional<char> mark = decimal_mark_of(cell);
  if (!mark) return true;
  if (first_cell_.empty()) first_cell_ = cell;
  return mark == decimal_mark_of(first_cell_);
}

}  // namespace accelbench::csv
