// Rows and numbers of a table saved as text, in any locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/limits.hpp"

namespace accelbench {

/// Splits text into rows as RFC 4180 does. A space as the delimiter stands for any run of spaces and tabs.
class RowReader {
 public:
  RowReader(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  /// Moves to the next row that holds anything. False at the end.
  bool next();
  /// Trimmed, without their outer quotes, and without the empty ones at the row's end. A row with more than
  /// limits::kLogColumns keeps one more than that.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Empty past the row's end.
  std::string_view cell(size_t index) const { return index < cells_.size() ? cells_[index] : ""; }
  /// The number of cells, with the empty ones at the row's end.
  size_t width() const { return width_; }
  char delimiter() const { return delimiter_; }
  /// The line on which the row starts, from 1.
  size_t line() const { return line_; }
  /// Whether a quote in the row is never closed, and so took in the rest of the text.
  bool has_open_quote() const { return has_open_quote_; }

 private:
  std::string_view take_cell();

  std::string_view text_;
  char delimiter_;
  std::vector<std::string_view> cells_;
  size_t width_ = 0;
  size_t line_ = 0;
  size_t next_line_ = 1;
  bool has_open_quote_ = false;
};

/// Whether a cell is one of the ways to write "no value".
bool is_blank_cell(std::string_view cell);

/// A measured value, with a decimal point or comma. A spreadsheet's #NUM! and #DIV/0! are NaN.
std::optional<double> parse_measurement(std::string_view cell);

/// The mark that parse_measurement takes as the decimal one, if the cell has any.
std::optional<char> decimal_mark_of(std::string_view cell);

/// A count, whose thousands may be grouped by whatever is not `decimal_mark`.
std::optional<double> parse_count(std::string_view cell, char decimal_mark);

}  // namespace accelbench
