// The rows of MAD's CSV, one at a time, by the names of their columns.
#pragma once

#include "analysis/serving/importer.hpp"
#include "util/csv.hpp"

namespace accelbench::serving {

struct MadTable {
  /// At the header. Nothing unless that has MAD's columns.
  static std::optional<MadTable> find(std::string_view text, const std::string& name);

  /// Empty if it is blank, or if there is no such column.
  std::string cell(const std::string& column) const;
  std::optional<int64_t> count(const std::string& column, int64_t most = kMostCount) const;
  /// Nothing unless the row is of a serving benchmark.
  std::optional<Scenario> scenario() const;
  [[noreturn]] void refuse(const std::string& column, std::string_view reason) const;

  std::string name;
  csv::Reader row;
  std::map<std::string, size_t> columns;
};

}  // namespace accelbench::serving
