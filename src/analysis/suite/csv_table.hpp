// MAD's tables: perf.csv, and the CSV of a script with several results.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "analysis/suite/argv.hpp"
#include "util/csv.hpp"

namespace accelbench::suite {

using Row = std::map<std::string, std::string>;

/// Empty if the row lacks that column.
const std::string& cell(const Row& row, std::string_view column);
bool is_success(const Row& row);
/// A finite number, or nothing. "1,234" is nothing, since it is two different numbers in two locales.
std::optional<double> number_in(const Row& row, std::string_view column = "performance");

/// MAD's columns, in its order, and then started_at and gate.
const Strings& perf_columns();

struct CsvTable {
  Strings columns;
  std::vector<Row> rows;

  /// Appends those that it lacks.
  void add_columns(const Strings& more);
  /// One for each column.
  Strings cells(const Row& row) const;
  /// As CSV: the rows from `first_row` on, and the whole with its header.
  std::string lines(size_t first_row) const;
  std::string text() const { return csv::line(columns) + lines(0); }
};

/// Reads a table with the columns model, performance and metric, however a spreadsheet saved it. Throws
/// BadInput.
CsvTable read_csv_table(const std::filesystem::path& path);

/// The same table, title lines and all, with each cell passed through `change` and written as csv::line does.
/// Throws BadInput if read_csv_table would.
std::string rewritten_csv(const std::filesystem::path& path,
                          const std::function<std::string(const std::string&)>& change);

}  // namespace accelbench::suite
