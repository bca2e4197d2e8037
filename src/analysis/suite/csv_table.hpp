// MAD's tables: perf.csv, and the CSV of a script with several results.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/suite/words.hpp"

namespace accelbench::suite {

using Row = std::map<std::string, std::string>;

/// Empty if the row lacks that column.
const std::string& cell(const Row& row, std::string_view column);
bool is_success(const Row& row);

/// MAD's columns, in its order.
const Words& perf_columns();

struct CsvTable {
  Words columns;
  std::vector<Row> rows;

  /// Appends those that it lacks.
  void add_columns(const Words& more);
};

/// Reads a table with the columns model, performance and metric, however a spreadsheet saved it. Throws
/// BadInput.
CsvTable read_csv_table(const std::filesystem::path& path);

/// The same table, title lines and all, with each cell passed through `change` and written as csv_line does.
/// Throws BadInput if read_csv_table would.
std::string rewritten_csv(const std::filesystem::path& path,
                          const std::function<std::string(const std::string&)>& change);

/// A finite number, or nothing. "1,234" is nothing, since it is two different numbers in two locales.
std::optional<double> parse_performance(const std::string& text);
/// The shortest text that reads back as `value`.
std::string number_text(double value);

/// A cell that a spreadsheet would run as a formula gets a leading apostrophe, which read_csv_table removes.
std::string csv_line(const Words& cells, char delimiter = ',');
std::string csv_rows(const Words& columns, const std::vector<Row>& rows);

/// A self-contained page, without the columns that are empty throughout.
std::string sheet_html(const CsvTable& table);

}  // namespace accelbench::suite
