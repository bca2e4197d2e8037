#include "analysis/logs/loss_table.hpp"

#include <utility>

#include "analysis/logs/formats.hpp"
#include "analysis/logs/loss_choice.hpp"
#include "util/text.hpp"

namespace accelbench {

LossTable::LossTable(TableLayout layout, const std::string& wanted, TrainingLog& log)
    : layout_(std::move(layout)), roles_(assign_columns(layout_, wanted, log)), name_(log.name) {
  layout_.for_each_row([&](const csv::Reader& row) {
    const std::optional<char> mark = csv::decimal_mark_of(row.cell(roles_.chosen_loss()));
    decimal_mark_ = mark.value_or('.');
    return !mark;
  });
  if (roles_.epoch) {
    layout_.for_each_row([&](const csv::Reader& row) {
      const std::optional<int64_t> step = step_of(row);
      if (step && !csv::is_blank_cell(row.cell(roles_.chosen_loss()))) epochs_.see(epoch_of(row), *step);
      return true;
    });
    epochs_.settle(log);
  }
  log.averages_between_logs = is_trainer_history(layout_.header, epochs_.has_fractions());
}

std::optional<double> LossTable::epoch_of(const csv::Reader& row) const {
  return roles_.epoch ? csv::parse_measurement(row.cell(*roles_.epoch)) : std::nullopt;
}

std::optional<int64_t> LossTable::step_of(const csv::Reader& row) const {
  const std::optional<int64_t> step =
      whole_step(csv::parse_count(row.cell(layout_.step_column), decimal_mark_));
  return step && epochs_.restarts() ? epochs_.step_in_run(epoch_of(row), *step) : step;
}

/// "1,7,429," under three names may have a comma too many at its end, but its loss is likelier to be 7.429.
bool LossTable::has_split_number(const csv::Reader& row) const {
  if (row.delimiter() != ',' || row.width() <= layout_.start.width()) return false;
  const std::vector<std::string_view>& cells = row.cells();
  if (csv::decimal_mark_of(row.cell(roles_.chosen_loss()))) return false;
  for (size_t i = 0; i + 1 < cells.size() && i <= roles_.chosen_loss(); ++i) {
    const bool is_count = i == layout_.step_column || i == roles_.epoch;
    if (!is_count && parse_integer(cells[i]) && !cells[i + 1].starts_with('-') &&
        !csv::decimal_mark_of(cells[i + 1]) && parse_double(cells[i + 1]))
      return true;
  }
  return false;
}

void LossTable::require_shape(const csv::Reader& row) const {
  if (row.has_open_quote()) refuse(row, "a quote is never closed");
  const bool is_too_long = row.cells().size() > layout_.header.size();
  if (!is_too_long && !has_split_number(row)) return;
  refuse(row,
         fmt::format(
             "it has {} cells and the table has {} columns; decimal commas need semicolons between the cells",
             is_too_long ? row.cells().size() : row.width(), layout_.header.size()));
}

}  // namespace accelbench
