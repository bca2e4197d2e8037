#include "analysis/logs/table_layout.hpp"

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/loss_choice.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// NumPy's savetxt writes a step as 1.000000000000000000e+00.
bool is_step(std::string_view cell) {
  return parse_integer(cell) || (contains(cell, "e+") && whole_step(parse_double(cell)));
}

bool is_step_and_loss(const csv::Reader& rows) {
  return rows.cells().size() == 2 && is_step(rows.cell(0)) && csv::parse_measurement(rows.cell(1));
}

/// The row's names, without a "#" that marks it as a comment.
std::vector<std::string_view> header_of(const csv::Reader& rows) {
  return {rows.cells().begin() + (rows.cell(0) == "#" ? 1 : 0), rows.cells().end()};
}

/// A title may hold the words "step" and "loss" too, but no row of numbers follows it.
bool is_header(const csv::Reader& rows) {
  const std::vector<std::string_view> header = header_of(rows);
  const std::optional<size_t> step = find_step_column(header);
  if (header.size() < 2 || !step) return false;
  csv::Reader below = rows;
  if (!below.next() || csv::parse_measurement(below.cell(*step))) return true;
  // One row, such as of units, may come between.
  return !find_step_column(below.cells()) && has_loss_column(rows.cells()) && below.next() &&
         csv::parse_measurement(below.cell(*step));
}

/// Numbers under names that hold no step are not steps and losses, whatever they look like.
void refuse_table_without_steps(std::string_view text, const std::string& name) {
  const auto names_loss = [](const csv::Reader& rows) {
    csv::Reader below = rows;
    return has_loss_column(rows.cells()) && !rows.cell(0).starts_with('#') && below.next() &&
           below.cells().size() == rows.cells().size() && csv::parse_measurement(below.cells().back());
  };
  if (const std::optional<csv::Reader> row = csv::find_row(text, names_loss))
    refuse_row(name, *row, "no column is named step, global_step or iteration");
}

/// Nor are two columns under two other names, such as epoch and accuracy.
void refuse_other_names(std::string_view text, const csv::Reader& first_row, const std::string& name) {
  csv::Reader above(text, first_row.delimiter());
  for (csv::Reader row = above; row.next() && row.line() < first_row.line();) above = row;
  const bool is_comment = above.cell(0).starts_with('#');
  const std::vector<std::string_view> names = header_of(above);
  if (names.size() != 2 || (is_comment && metric_named(names[1]) != Metric::score)) return;
  refuse_row(name, above,
             fmt::format("its columns are {} and {}. If they hold steps and losses, name them step and loss",
                         in_quotes(names[0]), in_quotes(names[1])));
}

/// R's write.table starts each row with its number, and gives that column no name.
bool has_row_names(const csv::Reader& header) {
  csv::Reader row = header;
  if (header.cell(0) == "#" || !row.next() || row.cells().size() != header.cells().size() + 1) return false;
  const std::string_view first = row.cell(0);
  if (!parse_integer(first)) return false;
  // Where commas part the cells, one more may be the decimals of a number.
  return *std::to_address(first.end()) == '"' ||
         (row.delimiter() != ',' && first == "1" && parse_integer(row.cell(1)));
}

std::optional<TableLayout> find_layout(std::string_view text) {
  if (const auto row = csv::find_row(text, is_header)) {
    std::vector<std::string_view> header = header_of(*row);
    if (has_row_names(*row)) header.insert(header.begin(), "");
    return TableLayout{*row, true, header, *find_step_column(header)};
  }
  if (const auto row = csv::find_row(text, is_step_and_loss))
    return TableLayout{*row, false, {"step", "loss"}};
  return std::nullopt;
}

}  // namespace

bool is_rule(const csv::Reader& row) {
  const auto is_dashes = [](std::string_view cell) {
    return cell.find_first_not_of("-:|") == std::string_view::npos;
  };
  return std::ranges::all_of(row.cells(), is_dashes);
}

void refuse_row(const std::string& name, const csv::Reader& row, std::string_view reason) {
  throw BadInput(fmt::format("{}, line {}: {}", name, row.line(), reason));
}

std::optional<TableLayout> find_table(std::string_view text, const std::string& name) {
  limits::require_table_lines(text, name);
  std::optional<TableLayout> table = find_layout(text);
  const bool has_header = table && table->has_header;
  const auto is_too_wide = [](const csv::Reader& row) { return row.cells().size() > limits::kLogColumns; };
  if (has_header ? is_too_wide(table->start) : csv::find_row(text, is_too_wide).has_value())
    limits::refuse_count(name, "the number of columns", limits::kLogColumns);
  if (has_header) return table;
  refuse_table_without_steps(text, name);
  if (table) refuse_other_names(text, table->start, name);
  return table;
}

bool is_table_with_titles(std::string_view text, size_t losses) {
  if (losses > csv::kMostTitleRows) return false;
  const std::optional<TableLayout> table = find_layout(text.substr(0, limits::kTableLineBytes));
  // Among a program's output, rows of numbers that no name calls losses may be anything.
  if (!table || (losses > 1 && !(table->has_header && has_loss_column(table->header)))) return false;
  size_t rows = 0;
  table->for_each_row([&](const csv::Reader& row) { return table->has_step(row) && ++rows <= losses; });
  return rows > losses;
}

}  // namespace accelbench
