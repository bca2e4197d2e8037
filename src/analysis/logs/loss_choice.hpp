// Which of a table's columns is the loss that the user means.
#pragma once

#include <string>
#include <vector>

#include "analysis/logs/metric_names.hpp"

namespace accelbench {

/// W&B names a column "RUN - METRIC".
struct Column {
  size_t index;
  std::string_view name;
  std::string_view run;
  std::string_view metric_name;
  Metric metric;
};
using Columns = std::vector<Column>;

template <typename Predicate>
Columns columns_where(Columns columns, Predicate is_kept) {
  std::erase_if(columns, [&](const Column& column) { return !is_kept(column); });
  return columns;
}

Columns columns_of(std::span<const std::string_view> header);

/// The training losses; or failing those, whatever else may be a loss.
Columns likeliest_losses(const Columns& columns);

inline bool has_loss_column(std::span<const std::string_view> header) {
  return !likeliest_losses(columns_of(header)).empty();
}

/// `wanted` names a column or a W&B run, or is empty. Throws BadInput, with the choices, unless one is meant.
Column choose_loss(const Columns& columns, const std::string& wanted, const std::string& file);

/// Whether the columns are those that Transformers logs, so that each loss is a mean since the last.
bool is_trainer_history(std::span<const std::string_view> header, bool has_fractional_epochs);

}  // namespace accelbench
