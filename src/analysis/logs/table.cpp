// Tables of steps and losses: exports of W&B, TensorBoard and spreadsheets, and torchtitan's loss files.
#include <algorithm>

#include <array>
#include <utility>
#include "accelbench/error.hpp"
#include "analysis/logs/columns.hpp"
#include "analysis/logs/delimited.hpp"
#include "analysis/logs/formats.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

constexpr size_t kMostTitleRows = 50;

/// The first row that `is_sought` accepts under any delimiter.
template <typename Predicate>
std::optional<RowReader> find_row(std::string_view text, Predicate is_sought) {
  std::optional<RowReader> found;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    RowReader rows(text, delimiter);
    for (size_t row = 0; row <= kMostTitleRows && rows.next(); ++row) {
      if (found && found->line() <= rows.line()) break;
      if (is_sought(rows)) found = rows;
    }
  }
  return found;
}

bool is_step_and_loss(const RowReader& rows) {
  return rows.cells().size() == 2 && parse_integer(rows.cell(0)) && parse_measurement(rows.cell(1));
}

/// The row's names, without a "#" that marks it as a comment.
std::vector<std::string_view> header_of(const RowReader& rows) {
  return {rows.cells().begin() + (rows.cell(0) == "#" ? 1 : 0), rows.cells().end()};
}

/// A title may hold the words "step" and "loss" too, but no row of numbers follows it.
bool is_header(const RowReader& rows) {
  const std::vector<std::string_view> header = header_of(rows);
  const std::optional<size_t> step = find_step_column(header);
  if (header.size() < 2 || !step) return false;
  RowReader below = rows;
  if (!below.next() || parse_measurement(below.cell(*step))) return true;
  // One row, such as of units, may come between.
  return !find_step_column(below.cells()) && has_loss_column(rows.cells()) && below.next() &&
         parse_measurement(below.cell(*step));
}

/// The empty cells of a column. pandas saves a NaN as one.
struct Blanks {
  size_t count = 0;
  size_t first_line = 0;
  size_t since_last_value = 0;

  void note(bool has_value, size_t line) {
    since_last_value = has_value ? 0 : since_last_value + 1;
    if (!has_value && count++ == 0) first_line = line;
  }
  /// Whether a column that was full stops for good.
  bool are_a_stop() const { return count > 1 && count == since_last_value; }
};

class TableReader {
 public:
  TableReader(std::vector<std::string_view> header, ColumnRoles roles, TrainingLog& log)
      : header_(std::move(header)), roles_(std::move(roles)), log_(log) {}

  void read_row(const RowReader& row) {
    if (row.has_open_quote()) refuse(row, "a quote is never closed");
    if (row.cell(0).starts_with('#') || std::ranges::equal(row.cells(), header_)) return;
    if (row.cells().size() > header_.size()) {
      refuse(row, concat("it has ", row.cells().size(), " cells and the table has ", header_.size(),
                         " columns; decimal commas need semicolons between the cells"));
    }
    refuse_totals(row);
    const std::string_view loss = row.cell(roles_.train_loss ? *roles_.train_loss : *roles_.eval_loss);
    if (const size_t mark = loss.find_last_of(".,"); mark != std::string_view::npos)
      decimal_mark_ = loss[mark];

    const bool has_loss = add(row, roles_.train_loss, log_.train_loss);
    const bool has_norm = add(row, roles_.grad_norm, log_.grad_norm);
    const bool has_evaluation = add(row, roles_.eval_loss, log_.eval_loss);
    if (has_loss || has_evaluation) require_same_labels(row);
    if (has_loss && !log_.grad_norm.empty()) blank_norms_.note(has_norm, row.line());
    if (has_loss || ((has_norm || !has_evaluation) && is_after_last_loss(row)))
      blank_losses_.note(has_loss, row.line());
  }

  void finish() {
    if (log_.train_loss.empty() && log_.eval_loss.empty())
      throw BadInput(log_.name + ": the loss column holds no values");
    report(blank_losses_, "loss");
    report(blank_norms_, "gradient norm");
  }

 private:
  /// A spreadsheet's last row may sum the steps too, and then only its label gives it away.
  void refuse_totals(const RowReader& row) {
    constexpr std::array<std::string_view, 6> kLabels{"total", "totals", "grand total",
                                                      "sum",   "mean",   "average"};
    const std::string_view earlier = std::exchange(first_cell_, row.cell(0));
    if (earlier.empty() || earlier == first_cell_) return;
    if (std::ranges::count(kLabels, lowercase(first_cell_)) > 0)
      refuse(row, concat(in_quotes(first_cell_), " is not a step; remove that row"));
  }

  bool is_after_last_loss(const RowReader& row) const {
    return !log_.train_loss.empty() && parse_count(row.cell(roles_.step), decimal_mark_) >
                                           static_cast<double>(log_.train_loss.steps.back());
  }

  void report(const Blanks& blanks, std::string_view what) {
    if (blanks.are_a_stop() && !roles_.has_other_runs) {
      throw BadInput(
          concat(log_.name, ", line ", blanks.first_line, ": the steps go on but the ", what,
                 " is empty from here, which is how pandas saves NaN. Write NaN there, or remove the rows"));
    }
    if (blanks.count == 0) return;
    log_.notes.push_back(concat("rows with no ", what, ": ", blanks.count, ", from line ", blanks.first_line,
                                ". Some tools save a NaN as an empty cell"));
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
    refuse(row, concat("it holds several runs or metrics, ", in_quotes(first == labels_->end() ? "" : *first),
                       " and ", in_quotes(other == labels.end() ? "" : *other),
                       "; give each a column or a file of its own"));
  }

  bool add(const RowReader& row, std::optional<size_t> column, Series& series) const {
    if (!column || is_blank_cell(row.cell(*column))) return false;
    const std::optional<int64_t> step = whole_step(parse_count(row.cell(roles_.step), decimal_mark_));
    if (!step) refuse_cell(row, roles_.step, "a whole number");
    const std::optional<double> value = parse_measurement(row.cell(*column));
    if (!value) refuse_cell(row, *column, "a number");
    series.add(*step, *value);
    return true;
  }

  [[noreturn]] void refuse_cell(const RowReader& row, size_t column, std::string_view expected) const {
    refuse(row, concat(in_quotes(header_[column]), " is ", in_quotes(row.cell(column)), ", not ", expected));
  }
  [[noreturn]] void refuse(const RowReader& row, const std::string& reason) const {
    throw BadInput(concat(log_.name, ", line ", row.line(), ": ", reason));
  }

  std::vector<std::string_view> header_;
  ColumnRoles roles_;
  TrainingLog& log_;
  char decimal_mark_ = '.';
  std::string_view first_cell_;                          ///< of the last row
  std::optional<std::vector<std::string_view>> labels_;  ///< of the first row, less the empty ones at the end
  Blanks blank_losses_;
  Blanks blank_norms_;
};

/// Numbers under names that hold no step are not steps and losses, whatever they look like.
void refuse_table_without_steps(std::string_view text, const std::string& name) {
  const auto names_loss = [](const RowReader& rows) {
    RowReader below = rows;
    return has_loss_column(rows.cells()) && !rows.cell(0).starts_with('#') && below.next() &&
           below.cells().size() == rows.cells().size() && parse_measurement(below.cells().back());
  };
  if (const std::optional<RowReader> row = find_row(text, names_loss))
    throw BadInput(
        concat(name, ", line ", row->line(), ": no column is named step, global_step or iteration"));
}

}  // namespace

void read_table(std::string_view text, const std::string& column, TrainingLog& log) {
  limits::require_table_lines(text, log.name);
  std::optional<RowReader> rows = find_row(text, is_header);
  const bool has_header = rows.has_value();
  const auto is_too_wide = [](const RowReader& row) { return row.cells().size() > limits::kLogColumns; };
  if (has_header ? is_too_wide(*rows) : find_row(text, is_too_wide).has_value())
    limits::refuse_count(log.name, "the number of columns", limits::kLogColumns);
  if (!has_header) {
    refuse_table_without_steps(text, log.name);
    rows = find_row(text, is_step_and_loss);
  }
  if (!rows) return;

  log.has_columns = has_header;
  log.format = has_header ? "table" : "loss file";
  const auto header = has_header ? header_of(*rows) : std::vector<std::string_view>{"step", "loss"};
  TableReader reader(header, assign_columns(header, has_header ? column : "", log), log);
  if (!has_header) reader.read_row(*rows);
  while (rows->next()) reader.read_row(*rows);
  reader.finish();
}

}  // namespace accelbench
