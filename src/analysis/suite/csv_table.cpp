#include "analysis/suite/csv_table.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "util/csv_number.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// MAD's own columns may be spelt in any case, and with spaces.
Strings column_names(const csv::Reader& header) {
  Strings names;
  for (const std::string_view name : header.cells()) {
    const std::string plain = replaced(lowercase(name), " ", "_");
    names.push_back(has_item(perf_columns(), plain) ? plain : csv::unescaped(name));
  }
  return names;
}

csv::Reader find_header(std::string_view text, const std::string& source) {
  limits::require_table_lines(text, source);
  const std::optional<csv::Reader> header = csv::find_row(text, [](const csv::Reader& row) {
    const Strings names = row.delimiter() == ' ' ? Strings() : column_names(row);
    return has_item(names, "model") && has_item(names, "performance") && has_item(names, "metric");
  });
  if (header) return *header;
  const std::string start = in_quotes(text.substr(0, text.find_first_of("\r\n")));
  throw BadInput(
      fmt::format("{}: it needs a header with the columns model, performance and metric, but it {}", source,
                  trimmed(text).empty() ? "is empty" : "starts with " + start));
}

/// As the comma in "1,234" may be.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t position = number.find(mark);
  return position >= 1 && position <= 3 && number.size() == position + 4 && number[0] != '0';
}

/// Several programs may have written to one perf.csv, so mixed marks are refused only where they mislead.
void refuse_ambiguous_points(const CsvTable& table, const std::string& source) {
  csv::DecimalMark mark;
  if (std::ranges::all_of(table.rows, [&](const Row& row) { return mark.agrees(cell(row, "performance")); }))
    return;
  for (const Row& row : table.rows) {
    if (!may_group_thousands(cell(row, "performance"), '.')) continue;
    throw BadInput(
        fmt::format("{}: {} is ambiguous beside decimal commas; save it with no separator of thousands",
                    source, in_quotes(cell(row, "performance"))));
  }
}

CsvTable read_rows(csv::Reader reader, const std::string& source) {
  CsvTable table{column_names(reader)};
  if (table.columns.size() > limits::kPerfCsvColumns)
    limits::refuse_count(source, "the number of columns", limits::kPerfCsvColumns);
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
      throw BadInput(fmt::format(
          "{}, line {}: it has {} cells under {} columns; put quotes around a cell that holds a comma",
          source, reader.line(), reader.cells().size(), table.columns.size()));
    }
    Row row;
    for (size_t i = 0; i < reader.cells().size(); ++i) row[table.columns[i]] = csv::unescaped(reader.cell(i));
    const bool repeats_header = cell(row, "model") == "model" && cell(row, "metric") == "metric";
    if (!repeats_header) table.rows.push_back(std::move(row));
  }
  if (reader.delimiter() != ',') refuse_ambiguous_points(table, source);
  return table;
}

}  // namespace

const Strings& perf_columns() {
  static const Strings kColumns = split_list(
      "model,n_gpus,nnodes,gpus_per_node,training_precision,pipeline,args,tags,docker_file,base_docker,"
      "docker_sha,docker_image,git_commit,machine_name,deployment_type,launcher,gpu_architecture,performance,"
      "metric,relative_change,status,build_duration,test_duration,dataname,data_provider_type,data_size,"
      "data_download_duration,build_number,additional_docker_run_options,started_at,gate",
      ',');
  return kColumns;
}

const std::string& cell(const Row& row, std::string_view column) {
  static const std::string kEmpty;
  const auto found = row.find(std::string(column));
  return found == row.end() ? kEmpty : found->second;
}

bool is_success(const Row& row) { return lowercase(cell(row, "status")) == "success"; }

std::optional<double> number_in(const Row& row, std::string_view column) {
  const std::string& text = cell(row, column);
  const double value = may_group_thousands(text, ',') ? NAN : csv::parse_measurement(text).value_or(NAN);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void CsvTable::add_columns(const Strings& more) {
  for (const std::string& name : more) {
    if (!has_item(columns, name)) columns.push_back(name);
  }
}

Strings CsvTable::cells(const Row& row) const {
  Strings found(columns.size());
  std::ranges::transform(columns, found.begin(),
                         [&](const std::string& column) { return cell(row, column); });
  return found;
}

std::string CsvTable::lines(size_t first_row) const {
  std::string text;
  for (size_t i = first_row; i < rows.size(); ++i) text += csv::line(cells(rows[i]));
  return text;
}

CsvTable read_csv_table(const std::filesystem::path& path) {
  InputFile file(path, limits::kPerfCsvBytes);
  return read_rows(find_header(file.decode_text().bytes(), path), path);
}

std::string rewritten_csv(const std::filesystem::path& path,
                          const std::function<std::string(const std::string&)>& change) {
  InputFile file(path, limits::kPerfCsvBytes);
  const csv::Reader header = find_header(file.decode_text().bytes(), path);
  // The rows are checked first, since rewriting would close an open quote, and so hide it.
  const size_t width = read_rows(header, path).columns.size();
  std::string rewritten;
  for (csv::Reader reader(file.bytes(), header.delimiter()); reader.next();) {
    Strings cells(std::max(width, reader.cells().size()));
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = change(csv::unescaped(reader.cell(i)));
    rewritten += csv::line(cells, header.delimiter());
  }
  return rewritten;
}

}  // namespace accelbench::suite
