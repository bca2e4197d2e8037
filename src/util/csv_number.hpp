// The numbers in a CSV's cells, in any locale.
#pragma once

#include <optional>
#include <string_view>

namespace accelbench::csv {

/// Whether a cell is one of the ways to write "no value".
bool is_blank_cell(std::string_view cell);

/// A measured value, with a decimal point or comma. A spreadsheet's #NUM! and #DIV/0! are NaN.
std::optional<double> parse_measurement(std::string_view cell);

/// The mark that parse_measurement takes as the decimal one, if the cell has any.
std::optional<char> decimal_mark_of(std::string_view cell);

/// A count, whose thousands may be grouped by whatever is not `decimal_mark`.
std::optional<double> parse_count(std::string_view cell, char decimal_mark);

/// The decimal mark of one column, which the first of its cells that has a mark sets.
class DecimalMark {
 public:
  /// False if `cell` has the other mark, so that one of the two may be a separator of thousands.
  bool agrees(std::string_view cell);
  std::string_view first_cell() const { return first_cell_; }

 private:
  std::string_view first_cell_;
};

}  // namespace accelbench::csv
