// Tables of steps and losses: exports of W&B, TensorBoard, MLflow and spreadsheets, and torchtitan's loss
// files.
#include <algorithm>
#include <array>
#include <utility>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/loss_table.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A column that is read into a series.
struct Figure {
  size_t column;
  Series* series;
  bool is_score = false;
  bool is_text = false;  ///< as a column named eval_set turns out to be
  std::string_view first_with_mark;
};

class TableReader {
 public:
  TableReader(const LossTable& table, TrainingLog& log) : table_(table), roles_(table.roles()) {
    if (roles_.train_loss) figures_.push_back({*roles_.train_loss, &log.train_loss});
    if (roles_.grad_norm) figures_.push_back({*roles_.grad_norm, &log.grad_norm});
    if (roles_.eval_loss) figures_.push_back({*roles_.eval_loss, &log.eval_loss});
    for (const auto& [column, name] : roles_.scores)
      figures_.push_back({column, &score_series(log, name), true});
  }

  void read_row(const RowReader& row) {
    table_.require_shape(row);
    refuse_totals(row);
    bool has_value = false;
    for (Figure& figure : figures_) has_value = (add(row, figure) && !figure.is_score) || has_value;
    if (has_value) require_same_labels(row);
  }

 private:
  /// A spreadsheet's last row may sum the steps too, and then only its label gives it away.
  void refuse_totals(const RowReader& row) {
    constexpr std::array<std::string_view, 6> kLabels{"total", "totals", "grand total",
                                                      "sum",   "mean",   "average"};
    const std::string_view earlier = std::exchange(first_cell_, row.cell(0));
    if (earlier.empty() || earlier == first_cell_) return;
    if (std::ranges::count(kLabels, lowercase(first_cell_)) > 0)
      table_.refuse(row, in_quotes(first_cell_) + " is not a step; remove that row");
  }

  void require_same_labels(const RowReader& row) {
    std::vector<std::string_view> labels;
    for (const size_t column : roles_.labels) {
      if (column >= row.cells().size()) break;
      labels.push_back(row.cell(column));
    }
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    if (!labels_) labels_ = labels;
    const auto [first, other] = std::ranges::mismatch(*labels_, labels);
    if (first == labels_->end() && other == labels.end()) return;
    table_.refuse(
        row,
        fmt::format("it holds several runs or metrics, {} and {}; give each a column or a file of its own",
                    in_quotes(first == labels_->end() ? "" : *first),
                    in_quotes(other == labels.end() ? "" : *other)));
  }

  bool add(const RowReader& row, Figure& figure) const {
    const std::string_view cell = row.cell(figure.column);
    if (figure.is_text || is_blank_cell(cell)) return false;
    const std::optional<double> value = parse_measurement(cell);
    const std::optional<int64_t> step = table_.step_of(row);
    figure.is_text = figure.is_score && !value && figure.series->empty();
    if (figure.is_text) return false;
    if (!step) refuse_cell(row, roles_.step, ", not a whole number");
    if (!value) refuse_cell(row, figure.column, ", not a number");
    if (const std::optional<char> mark = decimal_mark_of(cell)) {
      if (figure.first_with_mark.empty()) figure.first_with_mark = cell;
      if (mark != decimal_mark_of(figure.first_with_mark)) {
        refuse_cell(
            row, figure.column,
            fmt::format(" here and {} above; save it with one decimal mark and no separator of thousands",
                        in_quotes(figure.first_with_mark)));
      }
    }
    figure.series->add(*step, *value);
    return true;
  }

  [[noreturn]] void refuse_cell(const RowReader& row, size_t column, std::string_view fault) const {
    table_.refuse(row, fmt::format("{} is {}{}", in_quotes(table_.layout().header[column]),
                                   in_quotes(row.cell(column)), fault));
  }

  const LossTable& table_;
  const ColumnRoles& roles_;
  std::vector<Figure> figures_;
  std::string_view first_cell_;                          ///< of the last row
  std::optional<std::vector<std::string_view>> labels_;  ///< of the first row, less the empty ones at the end
};

}  // namespace

void read_table(std::string_view text, const std::string& column, TrainingLog& log) {
  std::optional<TableLayout> layout = find_table(text, log.name);
  if (!layout) return;
  log.has_columns = layout->has_header;
  log.format = log.has_columns ? "table" : "loss file";
  const LossTable table(std::move(*layout), log.has_columns ? column : "", log);
  TableReader reader(table, log);
  size_t rows = 0;
  table.layout().for_each_row([&](const RowReader& row) {
    reader.read_row(row);
    ++rows;
    return true;
  });
  if (log.train_loss.empty() && log.eval_loss.empty())
    throw BadInput(log.name + ": the loss column holds no values");
  std::erase_if(log.scores, [](const auto& score) { return score.second.empty(); });
  refuse_emptied_cells(table, rows, log);
}

}  // namespace accelbench
