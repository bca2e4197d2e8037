// Where a table of steps and losses lies in a text.
#pragma once

#include <algorithm>

#include "analysis/logs/delimited.hpp"

namespace accelbench {

struct TableLayout {
  /// At the header, or at the first row of a loss file, which has none.
  RowReader start;
  bool has_header;
  std::vector<std::string_view> header;

  /// Calls `take` with each row of data, until it returns false.
  template <typename Take>
  void for_each_row(Take take) const {
    RowReader row = start;
    for (bool has_row = !has_header || row.next(); has_row; has_row = row.next()) {
      const bool is_data = !row.cell(0).starts_with('#') && !std::ranges::equal(row.cells(), header);
      if ((is_data || row.has_open_quote()) && !take(row)) return;
    }
  }
};

/// Throws BadInput for numbers under names that are not a step's and a loss's.
std::optional<TableLayout> find_table(std::string_view text, const std::string& name);

/// Whether the `losses` that lines such as "step: 7 loss: 2.5" gave are only a table's titles or remarks.
bool is_table_with_titles(std::string_view text, size_t losses);

}  // namespace accelbench
