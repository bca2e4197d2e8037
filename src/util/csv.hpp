// Reading and writing CSV, however a spreadsheet or a logger saved it. Cells are views of the text.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace accelbench::csv {

inline constexpr size_t kMostTitleRows = 50;

/// Splits text into rows as RFC 4180 does. A space as the delimiter stands for any run of spaces and tabs.
class Reader {
 public:
  Reader(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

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

/// A reader at the first row that `is_sought` accepts, with tabs, semicolons, commas, bars or spaces as the
/// delimiter. Up to kMostTitleRows may come before it.
std::optional<Reader> find_row(std::string_view text, const std::function<bool(const Reader&)>& is_sought);

/// One row, with its line feed. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string line(const std::vector<std::string>& cells, char delimiter = ',');
/// A Reader's cell as it was given to `line`: without doubled quotes or that apostrophe.
std::string unescaped(std::string_view cell);

}  // namespace accelbench::csv
