#include "analysis/logs/table_layout.hpp"

#include "accelbench/error.hpp"
#include "analysis/logs/columns.hpp"
#include "analysis/logs/metric_names.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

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

/// Numbers under names that hold no step are not steps and losses, whatever they look like.
void refuse_table_without_steps(std::string_view text, const std::string& name) {
  const auto names_loss = [](const RowReader& rows) {
    RowReader below = rows;
    return has_loss_column(rows.cells()) && !rows.cell(0).starts_with('#') && below.next() &&
           below.cells().size() == rows.cells().size() && parse_measurement(below.cells().back());
  };
  if (const std::optional<RowReader> row = find_row(text, names_loss))
    throw BadInput(
        fmt::format("{}, line {}: no column is named step, global_step or iteration", name, row->line()));
}

/// Nor are two columns under two other names, such as epoch and accuracy.
void refuse_other_names(std::string_view text, const RowReader& first_row, const std::string& name) {
  RowReader above(text, first_row.delimiter());
  for (RowReader row = above; row.next() && row.line() < first_row.line();) above = row;
  const bool is_comment = above.cell(0).starts_with('#');
  const std::vector<std::string_view> names = header_of(above);
  if (names.size() != 2 || (is_comment && metric_named(names[1]) != Metric::score)) return;
  throw BadInput(fmt::format(
      "{}, line {}: its columns are {} and {}. If they hold steps and losses, name them step and loss", name,
      above.line(), in_quotes(names[0]), in_quotes(names[1])));
}

std::optional<TableLayout> find_layout(std::string_view text) {
  if (const auto row = find_row(text, is_header)) return TableLayout{*row, true, header_of(*row)};
  if (const auto row = find_row(text, is_step_and_loss)) return TableLayout{*row, false, {"step", "loss"}};
  return std::nullopt;
}

}  // namespace

std::optional<TableLayout> find_table(std::string_view text, const std::string& name) {
  limits::require_table_lines(text, name);
  std::optional<TableLayout> table = find_layout(text);
  const bool has_header = table && table->has_header;
  const auto is_too_wide = [](const RowReader& row) { return row.cells().size() > limits::kLogColumns; };
  if (has_header ? is_too_wide(table->start) : find_row(text, is_too_wide).has_value())
    limits::refuse_count(name, "the number of columns", limits::kLogColumns);
  if (has_header) return table;
  refuse_table_without_steps(text, name);
  if (table) refuse_other_names(text, table->start, name);
  return table;
}

bool is_table_with_titles(std::string_view text, size_t losses) {
  if (losses > kMostTitleRows) return false;
  const std::optional<TableLayout> table = find_layout(text.substr(0, limits::kTableLineBytes));
  // Among a program's output, rows of numbers that no name calls losses may be anything.
  if (!table || (losses > 1 && !(table->has_header && has_loss_column(table->header)))) return false;
  const size_t step = *find_step_column(table->header);
  size_t rows = 0;
  table->for_each_row(
      [&](const RowReader& row) { return parse_measurement(row.cell(step)) && ++rows <= losses; });
  return rows > losses;
}

}  // namespace accelbench
