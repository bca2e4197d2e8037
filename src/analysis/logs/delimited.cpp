#include "analysis/logs/delimited.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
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

std::string_view RowReader::take_cell() {
  const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && delimiter_ != '\t'); };
  while (!text_.empty() && is_padding(text_.front())) text_.remove_prefix(1);
  size_t closing = 0;
  if (text_.starts_with('"')) {
    closing = text_.find('"', 1);
    while (closing != std::string_view::npos && text_.substr(closing).starts_with("\"\""))
      closing = text_.find('"', closing + 2);
    has_open_quote_ = closing == std::string_view::npos;
    closing = std::min(closing, text_.size());
    next_line_ += std::ranges::count(text_.substr(0, closing), '\n');
  }
  const auto ends_cell = [&](char c) {
    return c == delimiter_ || c == '\n' || c == '\r' || (c == '\t' && delimiter_ == ' ');
  };
  const size_t end = std::find_if(text_.begin() + closing, text_.end(), ends_cell) - text_.begin();
  std::string_view cell = trimmed(text_.substr(0, end));
  text_.remove_prefix(end);
  if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"'))
    cell = trimmed(cell.substr(1, cell.size() - 2));
  return cell;
}

bool RowReader::next() {
  cells_.clear();
  while (cells_.empty() && !text_.empty()) {
    line_ = next_line_++;
    width_ = 0;
    for (bool is_row_open = true; is_row_open; ++width_) {
      const std::string_view cell = take_cell();
      if (cells_.size() < limits::kLogColumns + (cell.empty() ? 0 : 1)) cells_.push_back(cell);
      is_row_open = !text_.empty() && text_.front() != '\n' && text_.front() != '\r';
      text_.remove_prefix(text_.starts_with("\r\n") ? 2 : std::min<size_t>(1, text_.size()));
    }
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

bool is_blank_cell(std::string_view cell) {
  if (cell.empty()) return true;
  if (cell.size() > 4) return false;
  constexpr std::array<std::string_view, 6> kWords{"-", "na", "n/a", "#n/a", "null", "none"};
  return std::ranges::find(kWords, lowercase(cell)) != kWords.end();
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

}  // namespace accelbench
