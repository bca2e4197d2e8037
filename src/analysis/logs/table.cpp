// Exports of W&B, TensorBoard, MLflow and spreadsheets, and torchtitan's loss files.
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
struct CurveColumn {
  size_t index;
  Series* series;
  bool is_score = false;
  bool is_text = false;  ///< as a column named eval_set turns out to be
  csv::DecimalMark mark;
};

class TableReader {
 public:
  TableReader(const LossTable& table, TrainingLog& log) : table_(table), roles_(table.roles()) {
    if (roles_.train_loss) curves_.push_back({*roles_.train_loss, &log.train_loss});
    if (roles_.grad_norm) curves_.push_back({*roles_.grad_norm, &log.grad_norm});
    if (roles_.eval_loss) curves_.push_back({*roles_.eval_loss, &log.eval_loss});
    for (const auto& [column, name] : roles_.scores)
      curves_.push_back({column, &score_series(log, name), true});
    const std::vector<std::string_view>& header = table.layout().header;
    for (size_t column = 0; column < header.size() && !roles_.has_other_runs; ++column) {
      if (column != roles_.train_loss && is_needed_for_speed(header[column]))
        timed_columns_.emplace(header[column], column);
    }
  }

  const NamedSeries& timings() const { return timings_; }
  /// Whether the table is the one that the Trainer shows in a notebook, from before its first loss.
  bool awaited_a_loss() const { return awaited_a_loss_; }

  void read_row(const csv::Reader& row) {
    table_.require_shape(row);
    refuse_totals(row);
    bool has_value = false;
    for (CurveColumn& curve : curves_) has_value = (add(row, curve) && !curve.is_score) || has_value;
    if (has_value) require_same_labels(row);
    awaited_a_loss_ = awaited_a_loss_ || (roles_.train_loss && row.cell(*roles_.train_loss) == "No log");
    for (const auto& [name, column] : timed_columns_) {
      const std::optional<double> figure = csv::parse_measurement(row.cell(column));
      if (const auto step = figure ? table_.step_of(row) : std::nullopt) timings_[name].add(*step, *figure);
    }
  }

 private:
  /// A spreadsheet's last row may sum the steps too, and then only its label gives it away.
  void refuse_totals(const csv::Reader& row) {
    constexpr std::array<std::string_view, 6> kLabels{"total", "totals", "grand total",
                                                      "sum",   "mean",   "average"};
    const std::string_view earlier = std::exchange(first_cell_, row.cell(0));
    if (earlier.empty() || earlier == first_cell_) return;
    if (std::ranges::count(kLabels, lowercase(first_cell_)) > 0)
      table_.refuse(row, in_quotes(first_cell_) + " is not a step; remove that row");
  }

  void require_same_labels(const csv::Reader& row) {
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

  bool add(const csv::Reader& row, CurveColumn& curve) const {
    const std::string_view cell = row.cell(curve.index);
    if (curve.is_text || csv::is_blank_cell(cell)) return false;
    const std::optional<double> value = csv::parse_measurement(cell);
    const std::optional<int64_t> step = table_.step_of(row);
    curve.is_text = curve.is_score && !value && curve.series->empty();
    if (curve.is_text) return false;
    if (!step) refuse_cell(row, table_.layout().step_column, ", not a whole number");
    if (!value) refuse_cell(row, curve.index, ", not a number");
    if (!curve.mark.agrees(cell)) {
      refuse_cell(
          row, curve.index,
          fmt::format(" here and {} above; save it with one decimal mark and no separator of thousands",
                      in_quotes(curve.mark.first_cell())));
    }
    curve.series->add(*step, *value);
    return true;
  }

  [[noreturn]] void refuse_cell(const csv::Reader& row, size_t column, std::string_view fault) const {
    table_.refuse(row, fmt::format("{} is {}{}", in_quotes(table_.layout().header[column]),
                                   in_quotes(row.cell(column)), fault));
  }

  const LossTable& table_;
  const ColumnRoles& roles_;
  std::vector<CurveColumn> curves_;
  std::map<std::string, size_t> timed_columns_;
  NamedSeries timings_;
  bool awaited_a_loss_ = false;
  std::string_view first_cell_;                          ///< of the last row
  std::optional<std::vector<std::string_view>> labels_;  ///< of the first row, less the empty ones at the end
};

/// In a notebook, each evaluation's row shows the last mean that was logged, again until there is a new one.
void drop_repeated_means(TrainingLog& log) {
  const Series shown = std::exchange(log.train_loss, {});
  for (size_t i = 0; i < shown.steps.size(); ++i) {
    if (i == 0 || shown.values[i] != shown.values[i - 1] || shown.values[i] == 0)
      log.train_loss.add(shown.steps[i], shown.values[i]);
  }
  log.averages_between_logs = true;
  log.notes.emplace_back("each training loss is taken as the mean up to the first row that shows it");
}

}  // namespace

void read_table(std::string_view text, const std::string& column, TrainingLog& log) {
  std::optional<TableLayout> layout = find_table(text, log.name);
  if (!layout) return;
  log.has_columns = layout->has_header;
  log.format = log.has_columns ? "table" : "loss file";
  const LossTable table(std::move(*layout), log.has_columns ? column : "", log);
  TableReader reader(table, log);
  size_t rows = 0;
  table.layout().for_each_row([&](const csv::Reader& row) {
    reader.read_row(row);
    ++rows;
    return true;
  });
  if (count_losses(log) == 0) throw BadInput(log.name + ": the loss column holds no values");
  std::erase_if(log.scores, [](const auto& score) { return score.second.empty(); });
  refuse_emptied_cells(table, rows, log);
  if (reader.awaited_a_loss()) drop_repeated_means(log);
  add_named_speeds(reader.timings(), log);
}

}  // namespace accelbench
