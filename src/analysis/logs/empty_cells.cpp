// Telling a NaN that was saved as an empty cell from a figure that was not logged at that step.
#include <algorithm>

#include "analysis/logs/loss_table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The steps at which a column has values, and so those at which it was due one.
class Cadence {
 public:
  explicit Cadence(const Series& series) : steps_(series.steps) {
    std::ranges::sort(steps_);
    steps_.erase(std::ranges::unique(steps_).begin(), steps_.end());
    std::vector<int64_t> gaps;
    for (size_t i = 1; i < steps_.size(); ++i) gaps.push_back(steps_[i] - steps_[i - 1]);
    std::ranges::sort(gaps);
    interval_ = gaps.empty() ? std::max<int64_t>(steps_.front(), 1) : gaps[(gaps.size() - 1) / 2];
  }

  int64_t first() const { return steps_.front(); }
  int64_t last() const { return steps_.back(); }

  /// Whether `step` lies a whole interval or more from every value.
  bool lacks(int64_t step) const {
    const auto near = std::ranges::upper_bound(steps_, step - interval_);
    return near == steps_.end() || *near >= step + interval_;
  }

 private:
  std::vector<int64_t> steps_;
  int64_t interval_;
};

[[noreturn]] void refuse_empty(const LossTable& table, const csv::Reader& row, std::string_view what) {
  table.refuse(row, fmt::format("the steps go on but the {} is empty, which is how pandas saves NaN. Write "
                                "NaN there, or remove the row",
                                what));
}

/// The columns that have a value in some row in which `column` has one, less the evaluation's.
std::vector<bool> logged_with(const LossTable& table, size_t column) {
  std::vector<bool> columns(table.layout().header.size());
  table.layout().for_each_row([&](const csv::Reader& row) {
    if (csv::is_blank_cell(row.cell(column))) return true;
    for (size_t i = 0; i < row.cells().size(); ++i)
      columns[i] = columns[i] || !csv::is_blank_cell(row.cell(i));
    return true;
  });
  if (table.roles().eval_loss) columns[*table.roles().eval_loss] = false;
  return columns;
}

void refuse_holes(const LossTable& table, size_t column, const Series& series, std::string_view what) {
  const Cadence cadence(series);
  const std::vector<bool> usual = logged_with(table, column);
  const bool has_other_runs = table.roles().has_other_runs;
  // Step 0 may come before training, and the first norms may be left out while fp16's loss scale settles.
  const int64_t from = has_other_runs || column == table.roles().grad_norm ? cadence.first() : 1;
  table.layout().for_each_row([&](const csv::Reader& row) {
    if (!csv::is_blank_cell(row.cell(column))) return true;
    const std::optional<int64_t> step = table.step_of(row);
    if (!step || *step < from || (has_other_runs && *step > cadence.last()) || !cadence.lacks(*step))
      return true;
    // A row with other figures than the usual ones records something else, such as an evaluation.
    for (size_t i = 0; i < row.cells().size(); ++i) {
      if (!usual[i] && !csv::is_blank_cell(row.cell(i))) return true;
    }
    refuse_empty(table, row, what);
  });
}

}  // namespace

void refuse_emptied_cells(const LossTable& table, size_t rows, const TrainingLog& log) {
  const ColumnRoles& roles = table.roles();
  // W&B writes NaN as such, and leaves a run's cell empty at the steps that only other runs logged.
  if (roles.is_wandb_export && roles.has_other_runs) return;
  const auto check = [&](std::optional<size_t> column, const Series& series, std::string_view what) {
    if (!series.empty() && series.steps.size() < rows) refuse_holes(table, *column, series, what);
  };
  check(roles.train_loss, log.train_loss, "loss");
  check(roles.grad_norm, log.grad_norm, "gradient norm");
  if (!roles.train_loss) check(roles.eval_loss, log.eval_loss, "evaluation loss");
  if (!roles.eval_loss || !roles.eval_runtime) return;
  table.layout().for_each_row([&](const csv::Reader& row) {
    if (csv::is_blank_cell(row.cell(*roles.eval_loss)) && !csv::is_blank_cell(row.cell(*roles.eval_runtime)))
      refuse_empty(table, row, "evaluation loss");
    return true;
  });
}

}  // namespace accelbench
