#include <algorithm>

#include "analysis/suite/csv_table.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

constexpr std::string_view kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Suite results</title>
<style>
:root { color-scheme: light dark; font: 14px system-ui, sans-serif; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .8em; border-bottom: 1px solid #8885; text-align: left; white-space: nowrap; }
tr.failure { background: #e333; }
</style>
</head>
<body>
<h1>Suite results</h1>
<table>
)";

std::string element(std::string_view tag, const std::string& text) {
  return fmt::format("<{}>{}</{}>", tag, markup_text(text), tag);
}

}  // namespace

std::string sheet_html(const CsvTable& table) {
  CsvTable shown{{"model", "status", "performance", "metric", "relative_change"}};
  shown.add_columns(table.columns);
  std::erase_if(shown.columns, [&](const std::string& column) {
    return std::ranges::all_of(table.rows, [&](const Row& row) { return cell(row, column).empty(); });
  });
  std::string html = fmt::format("{}<thead><tr>", kPageStart);
  for (const std::string& column : shown.columns) html += element("th", column);
  html += "</tr></thead>\n<tbody>\n";
  for (const Row& row : table.rows) {
    html += cell(row, "status") == "FAILURE" ? "<tr class=\"failure\">" : "<tr>";
    for (const std::string& column : shown.columns) html += element("td", cell(row, column));
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table>\n</body>\n</html>\n";
}

}  // namespace accelbench::suite
