#include "util/csv.hpp"

#include <algorithm>
#include <cmath>

#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::csv {
namespace {

/// Leading apostrophes are skipped, so that `unescaped` can tell a user's own from the one that `line` adds.
bool is_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  return text.substr(0, 1).find_first_of("=+-@\t\r") == 0 && !std::isfinite(parse_double(text).value_or(NAN));
}

}  // namespace

std::string_view Reader::take_cell() {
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

bool Reader::next() {
  cells_.clear();
  while (cells_.empty() && !text_.empty()) {
    line_ = next_line_++;
    width_ = 0;
    // Files that were joined keep their byte-order marks.
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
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

std::optional<Reader> find_row(std::string_view text, const std::function<bool(const Reader&)>& is_sought) {
  std::optional<Reader> found;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    Reader rows(text, delimiter);
    for (size_t row = 0; row <= kMostTitleRows && rows.next(); ++row) {
      if (found && found->line() <= rows.line()) break;
      if (is_sought(rows)) found = rows;
    }
  }
  return found;
}

std::string line(const std::vector<std::string>& cells, char delimiter) {
  std::vector<std::string> written;
  written.reserve(cells.size());
  for (const std::string& text : cells) {
    // Any of these may be a spreadsheet's delimiter.
    const char* quote = text.find_first_of(",;|\t\"\r\n") == std::string::npos ? "" : "\"";
    written.push_back(
        fmt::format("{0}{1}{2}{0}", quote, is_formula(text) ? "'" : "", replaced(text, "\"", "\"\"")));
  }
  return join(written, {&delimiter, 1}) + "\n";
}

std::string unescaped(std::string_view cell) {
  if (cell.starts_with('\'') && is_formula(cell)) cell.remove_prefix(1);
  return replaced(cell, "\"\"", "\"");
}

}  // namespace accelbench::csv
