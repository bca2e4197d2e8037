// Where a table of steps and losses lies in a text.
#pragma once

#include <algorithm>

#include "util/csv.hpp"
#include "util/csv_number.hpp"

namespace accelbench {

/// Whether a row is only dashes, as the one under a Markdown table's header is.
bool is_rule(const csv::Reader& row);

struct TableLayout {
  /// At the header, or at the first row of a loss file, which has none.
  csv::Reader start;
  bool has_header;
  std::vector<std::string_view> header;
  size_t step_column = 0;

  bool has_step(const csv::Reader& row) const {
    return csv::parse_measurement(row.cell(step_column)).has_value();
  }

  /// Calls `take` with each row of data, until it returns false.
  template <typename Take>
  void for_each_row(Take take) const {
    csv::Reader row = start;
    for (bool has_row = !has_header || row.next(); has_row; has_row = row.next()) {
      const bool is_data =
          !row.cell(0).starts_with('#') && !std::ranges::equal(row.cells(), header) && !is_rule(row);
      if ((is_data || row.has_open_quote()) && !take(row)) return;
    }
  }
};

/// Throws BadInput: "NAME, line N: REASON".
[[noreturn]] void refuse_row(const std::string& name, const csv::Reader& row, std::string_view reason);

/// Throws BadInput for numbers under names that are not a step's and a loss's.
std::optional<TableLayout> find_table(std::string_view text, const std::string& name);

/// Whether the `losses` that lines such as "step: 7 loss: 2.5" gave are only a table's titles or remarks.
bool is_table_with_titles(std::string_view text, size_t losses);

}  // namespace accelbench
