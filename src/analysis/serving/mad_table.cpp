#include "analysis/serving/mad_table.hpp"

#include <cmath>

#include "analysis/logs/table_layout.hpp"
#include "util/text.hpp"

namespace accelbench::serving {

std::optional<MadTable> MadTable::find(std::string_view text, const std::string& name) {
  constexpr size_t kHeadBytes = size_t{1} << 16;
  const std::string head = lowercase(text.substr(0, kHeadBytes));
  if (!contains(head, "benchmark") || !contains(head, "performance")) return std::nullopt;
  const std::optional<csv::Reader> header = csv::find_row(head, [](const csv::Reader& row) {
    return std::ranges::all_of(
        std::array{"model", "benchmark", "performance", "metric"},
        [&](const char* column) { return std::ranges::count(row.cells(), column) > 0; });
  });
  if (!header) return std::nullopt;
  if (text.size() > limits::kPerfCsvBytes) limits::refuse_bytes(name, "its size", limits::kPerfCsvBytes);
  MadTable table{name, {text, header->delimiter()}};
  while (table.row.line() < header->line() && table.row.next()) {
  }
  for (size_t i = 0; i < header->cells().size(); ++i)
    table.columns.emplace(replaced(replaced(header->cell(i), " ", "_"), "-", "_"), i);
  return table;
}

std::string MadTable::cell(const std::string& column) const {
  const auto found = columns.find(column);
  const std::string_view text = found == columns.end() ? "" : row.cell(found->second);
  return csv::is_blank_cell(text) || lowercase(text) == "nan" ? "" : csv::unescaped(text);
}

std::optional<int64_t> MadTable::count(const std::string& column, int64_t most) const {
  const std::string text = cell(column);
  if (text.empty()) return std::nullopt;
  const double value = csv::parse_count(text, row.delimiter() == ';' ? ',' : '.').value_or(0);
  if (!(value >= 1 && value <= static_cast<double>(most)) || value != std::floor(value))
    refuse(column, "it must be a whole number of 1 or more");
  return static_cast<int64_t>(value);
}

std::optional<Scenario> MadTable::scenario() const {
  const std::string benchmark = lowercase(cell("benchmark"));
  if (benchmark == "serving" || benchmark == "serve") return Scenario::online;
  if (benchmark == "throughput") return Scenario::offline;
  if (benchmark == "latency" && columns.contains("bs")) return Scenario::batch;
  return std::nullopt;
}

void MadTable::refuse(const std::string& column, std::string_view reason) const {
  refuse_row(name, row, fmt::format("{} is {}: {}", column, in_quotes(cell(column)), reason));
}

}  // namespace accelbench::serving
