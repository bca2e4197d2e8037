// Finding the baseline's row for each row of one run.
#pragma once

#include <set>

#include "analysis/suite/csv_table.hpp"

namespace accelbench::suite {

/// Equal for cells that mean the same. Other programs write 8 as 8.0, and space and quote arguments in their
/// own way.
std::string meaning_of(const Row& row, const std::string& column);

class Counterparts {
 public:
  Counterparts(const CsvTable& baseline, const CsvTable& measured);

  /// `row` is one of those measured. Null if the baseline has none like it.
  const Row* of(const Row& row, std::string& why_not);

 private:
  /// Some rows of a table. They are split by a column only once, however many rows look for their like.
  struct RowGroup {
    std::vector<const Row*> rows;
    std::map<std::string, std::map<std::string, RowGroup>> parts;  ///< by column, then by meaning

    RowGroup* alike(const Row& model, const std::string& column);
  };

  std::set<std::string> known_columns_;
  Strings own_columns_;
  RowGroup baseline_;
  RowGroup measured_;
};

}  // namespace accelbench::suite
