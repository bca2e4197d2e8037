// Which of a table's columns holds what, by their names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/logs/training_log.hpp"

namespace accelbench {

/// `unnamed` is a column that is only called Value.
enum class Metric { other, train_loss, eval_loss, grad_norm, unnamed };

/// What a column, or a field of a console's line, holds. An auxiliary loss is `other`.
Metric metric_named(std::string_view name);

struct ColumnRoles {
  size_t step = 0;
  std::optional<size_t> train_loss;
  std::optional<size_t> grad_norm;
  std::optional<size_t> eval_loss;
  /// Columns such as "tag" or "run", which must say the same in every row.
  std::vector<size_t> labels;
  /// Whether the table has other runs' losses, beside which this one may end early.
  bool has_other_runs = false;
};

std::optional<size_t> find_step_column(std::span<const std::string_view> header);
bool has_loss_column(std::span<const std::string_view> header);

/// `wanted` names a column or a W&B run, or is empty. Throws BadInput, with the choices, unless one loss is
/// meant. Adds the choice to the log's name, and assumptions to its notes.
ColumnRoles assign_columns(std::span<const std::string_view> header, const std::string& wanted,
                           TrainingLog& log);

}  // namespace accelbench
