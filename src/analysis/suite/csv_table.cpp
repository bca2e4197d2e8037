#include "analysis/suite/csv_table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/delimited.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

bool needs_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  return !text.empty() && contains("=+-@\t\r", text.substr(0, 1)) &&
         !std::isfinite(parse_double(text).value_or(NAN));
}

std::string plain_cell(std::string_view written) {
  std::string text;
  for (size_t i = 0; i < written.size(); i += written.substr(i).starts_with("\"\"") ? 2 : 1)
    text += written[i];
  return text.starts_with('\'') && needs_guard(text) ? text.substr(1) : text;
}

/// The header's names, or none. Title lines may come before it.
Words find_header(RowReader& reader) {
  constexpr size_t kLatestLine = 20;
  const Words required{"model", "performance", "metric"};
  while (reader.next() && reader.line() <= kLatestLine) {
    Words names;
    for (const std::string_view name : reader.cells()) {
      names.push_back(has_word(perf_columns(), lowercase(name)) ? lowercase(name) : plain_cell(name));
    }
    if (std::ranges::all_of(required, [&](const std::string& name) { return has_word(names, name); }))
      return names;
  }
  return {};
}

/// As the comma in "1,234" may be.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t position = number.find(mark);
  return position >= 1 && position <= 3 && number.size() == position + 4 && number[0] != '0';
}

void refuse_points_among_commas(const CsvTable& table, const std::string& source) {
  const auto figure = [](const Row& row) { return cell(row, "performance"); };
  const auto has_decimal_comma = [](const std::string& text) {
    return contains(text, ",") && text[text.find_last_of(".,")] == ',';
  };
  if (std::ranges::none_of(table.rows, has_decimal_comma, figure)) return;
  for (const Row& row : table.rows) {
    if (!may_group_thousands(figure(row), '.')) continue;
    throw BadInput(
        fmt::format("{}: {} is ambiguous beside decimal commas; save it with no separator of thousands",
                    source, in_quotes(figure(row))));
  }
}

/// The one under which the table has a header.
char find_delimiter(std::string_view text, const std::string& source) {
  limits::require_table_lines(text, source);
  for (const char delimiter : {',', ';', '\t', '|'}) {
    RowReader reader(text, delimiter);
    if (!find_header(reader).empty()) return delimiter;
  }
  throw BadInput(
      fmt::format("{}: it needs a header with the columns model, performance and metric, and {}", source,
                  trimmed(text).empty() ? "is empty"
                                        : "starts " + in_quotes(text.substr(0, text.find_first_of("\r\n")))));
}

void read_rows(RowReader& reader, const std::string& source, CsvTable& table) {
  if (table.columns.size() > limits::kSheetColumns)
    limits::refuse_count(source, "the number of columns", limits::kSheetColumns);
  for (const std::string& name : table.columns) {
    if (name.size() > limits::kNameBytes)
      limits::refuse_bytes(source, "the length of a column's name", limits::kNameBytes);
    if (!name.empty() && std::ranges::count(table.columns, name) > 1)
      throw BadInput(fmt::format("{}: two columns are named {}", source, in_quotes(name)));
  }
  while (reader.next()) {
    if (reader.has_open_quote())
      throw BadInput(fmt::format("{}, line {}: a quote is never closed", source, reader.line()));
    if (reader.cells().size() > table.columns.size()) {
      throw BadInput(fmt::format("{}, line {}: {} cells under {} columns; a cell with a comma needs quotes",
                                 source, reader.line(), reader.cells().size(), table.columns.size()));
    }
    Row row;
    for (size_t i = 0; i < reader.cells().size(); ++i) row[table.columns[i]] = plain_cell(reader.cell(i));
    const bool repeats_header = cell(row, "model") == "model" && cell(row, "metric") == "metric";
    if (!repeats_header) table.rows.push_back(std::move(row));
  }
}

}  // namespace

const Words& perf_columns() {
  static const Words kColumns = split_list(
      "model,n_gpus,nnodes,gpus_per_node,training_precision,pipeline,args,tags,docker_file,base_docker,"
      "docker_sha,docker_image,git_commit,machine_name,deployment_type,launcher,gpu_architecture,performance,"
      "metric,relative_change,status,build_duration,test_duration,dataname,data_provider_type,data_size,"
      "data_download_duration,build_number,additional_docker_run_options",
      ',');
  return kColumns;
}

const std::string& cell(const Row& row, std::string_view column) {
  static const std::string kEmpty;
  const auto found = row.find(std::string(column));
  return found == row.end() ? kEmpty : found->second;
}

bool is_success(const Row& row) { return lowercase(cell(row, "status")) == "success"; }

void CsvTable::add_columns(const Words& more) {
  for (const std::string& name : more) {
    if (!has_word(columns, name)) columns.push_back(name);
  }
}

CsvTable read_csv_table(const std::filesystem::path& path) {
  InputFile file(path, limits::kSheetBytes);
  const std::string_view text = file.decode_text().bytes();
  const char delimiter = find_delimiter(text, path.string());
  RowReader reader(text, delimiter);
  CsvTable table{find_header(reader)};
  read_rows(reader, path.string(), table);
  if (delimiter != ',') refuse_points_among_commas(table, path.string());
  return table;
}

std::string rewritten_csv(const std::filesystem::path& path,
                          const std::function<std::string(const std::string&)>& change) {
  const size_t width =
      read_csv_table(path)
          .columns.size();  // first, since rewriting would close an open quote, and so hide it
  InputFile file(path, limits::kSheetBytes);
  const std::string_view text = file.decode_text().bytes();
  const char delimiter = find_delimiter(text, path.string());
  std::string rewritten;
  for (RowReader reader(text, delimiter); reader.next();) {
    Words cells(std::max(width, reader.cells().size()));
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = change(plain_cell(reader.cell(i)));
    rewritten += csv_line(cells, delimiter);
  }
  return rewritten;
}

std::optional<double> parse_performance(const std::string& text) {
  const double value = may_group_thousands(text, ',') ? NAN : parse_measurement(text).value_or(NAN);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string number_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string csv_line(const Words& cells, char delimiter) {
  Words written;
  for (const std::string& text : cells) {
    std::string inner = needs_guard(text) ? "'" : "";
    for (const char c : text) inner.append(c == '"' ? 2 : 1, c);
    // Any of these may be a spreadsheet's delimiter.
    const bool needs_quotes = text.find_first_of(",;|\t\"\r\n") != std::string::npos;
    written.push_back(needs_quotes ? fmt::format("{}{}{}", '"', inner, '"') : inner);
  }
  return join(written, {&delimiter, 1}) + "\n";
}

std::string csv_rows(const Words& columns, const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    Words cells;
    for (const std::string& column : columns) cells.push_back(cell(row, column));
    text += csv_line(cells);
  }
  return text;
}

}  // namespace accelbench::suite
