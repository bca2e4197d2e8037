// Tables of steps and losses: exports of W&B, TensorBoard and spreadsheets, and torchtitan's loss files.
#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/logs/columns.hpp"
#include "analysis/logs/delimited.hpp"
#include "analysis/logs/formats.hpp"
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
  if (header_of(rows).size() < 2 || !find_step_column(header_of(rows))) return false;
  RowReader below = rows;
  return !below.next() || parse_measurement(below.cell(*find_step_column(header_of(rows))));
}

class TableReader {
 public:
  TableReader(std::vector<std::string_view> header, const ColumnRoles& roles, TrainingLog& log)
      : header_(std::move(header)), roles_(roles), log_(log) {}

  void read_row(const RowReader& row) {
    if (row.has_open_quote()) refuse(row, "a quote is never closed");
    if (row.cell(0).starts_with('#') || std::ranges::equal(row.cells(), header_)) return;
    if (row.cells().size() > header_.size()) {
      refuse(row, concat("it has ", row.cells().size(), " cells and the table has ", header_.size(),
                         " columns; decimal commas need semicolons between the cells"));
    }
    const std::string_view loss = row.cell(roles_.train_loss ? *roles_.train_loss : *roles_.eval_loss);
    if (const size_t mark = loss.find_last_of(".,"); mark != std::string_view::npos)
      decimal_mark_ = loss[mark];

    const bool has_loss = add(row, roles_.train_loss, log_.train_loss);
    const bool has_norm = add(row, roles_.grad_norm, log_.grad_norm);
    const bool has_evaluation = add(row, roles_.eval_loss, log_.eval_loss);
    if (!roles_.train_loss || has_loss || (has_evaluation && !has_norm)) return;
    if (rows_without_loss_++ == 0) first_line_without_loss_ = row.line();
  }

  void finish() {
    if (log_.train_loss.empty() && log_.eval_loss.empty())
      throw BadInput(log_.name + ": the loss column holds no values");
    if (rows_without_loss_ == 0) return;
    log_.notes.push_back(concat("left out rows with no loss: ", rows_without_loss_, ", from line ",
                                first_line_without_loss_, ". Some tools save a NaN as an empty cell"));
  }

 private:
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
  size_t rows_without_loss_ = 0;
  size_t first_line_without_loss_ = 0;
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
  std::optional<RowReader> rows = find_row(text, is_header);
  const bool has_header = rows.has_value();
  if (!has_header) {
    refuse_table_without_steps(text, log.name);
    rows = find_row(text, is_step_and_loss);
  }
  if (!rows) return;

  log.format = has_header ? "table" : "loss file";
  const auto header = has_header ? header_of(*rows) : std::vector<std::string_view>{"step", "loss"};
  TableReader reader(header, assign_columns(header, has_header ? column : "", log), log);
  if (!has_header) reader.read_row(*rows);
  while (rows->next()) reader.read_row(*rows);
  reader.finish();
}

}  // namespace accelbench
