// A table whose columns have their roles, and whose rows have their steps.
#pragma once

#include "analysis/logs/columns.hpp"
#include "analysis/logs/epochs.hpp"

namespace accelbench {

class LossTable {
 public:
  /// `wanted` is as for assign_columns. Tells `log` what the table shows of its losses.
  LossTable(TableLayout layout, const std::string& wanted, TrainingLog& log);

  const TableLayout& layout() const { return layout_; }
  const ColumnRoles& roles() const { return roles_; }
  /// Counted through the whole run.
  std::optional<int64_t> step_of(const csv::Reader& row) const;

  /// Throws BadInput unless the row's cells lie under their columns.
  void require_shape(const csv::Reader& row) const;
  [[noreturn]] void refuse(const csv::Reader& row, std::string_view reason) const {
    refuse_row(name_, row, reason);
  }

 private:
  std::optional<double> epoch_of(const csv::Reader& row) const;
  bool has_split_number(const csv::Reader& row) const;

  TableLayout layout_;
  ColumnRoles roles_;
  std::string name_;
  char decimal_mark_ = '.';  ///< the loss's, which tells how a step's thousands may be grouped
  EpochNumbering epochs_;
};

/// pandas saves a NaN as an empty cell. Throws BadInput for one where `log`, read from the table's `rows`
/// rows, was due a loss or a gradient norm.
void refuse_emptied_cells(const LossTable& table, size_t rows, const TrainingLog& log);

}  // namespace accelbench
