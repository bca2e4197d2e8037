// Which of a table's columns holds what, by their names.
#pragma once

#include <utility>

#include "analysis/logs/table_layout.hpp"
#include "analysis/logs/training_log.hpp"

namespace accelbench {

struct ColumnRoles {
  std::optional<size_t> epoch;
  std::optional<size_t> train_loss;
  std::optional<size_t> grad_norm;
  std::optional<size_t> eval_loss;
  /// The Trainer's, which every row of an evaluation has.
  std::optional<size_t> eval_runtime;
  std::vector<std::pair<size_t, std::string_view>> scores;
  /// Columns such as "tag" or "run", which must say the same in every row.
  std::vector<size_t> labels;
  /// Whether the table has other runs' losses, beside which this one may end early.
  bool has_other_runs = false;
  bool is_wandb_export = false;

  size_t chosen_loss() const { return train_loss ? *train_loss : *eval_loss; }
};

/// `wanted` names a column or a W&B run, or is empty. Throws BadInput, with the choices, unless one loss is
/// meant. Adds the choice to the log's name, and assumptions to its notes.
ColumnRoles assign_columns(const TableLayout& table, const std::string& wanted, TrainingLog& log);
/// The same from the names alone. `label` names the metric of a column that is only called Value.
ColumnRoles assign_names(std::span<const std::string_view> names, const std::string& wanted,
                         std::string_view label, TrainingLog& log);

}  // namespace accelbench
