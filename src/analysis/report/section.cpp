#include "analysis/report/section.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace accelbench::report {
namespace {

/// A longer table scrolls on a screen.
constexpr size_t kMostRowsInView = 30;
constexpr size_t kMostColumnsBeside = 5;

double reach_of(const Cell& cell) {
  return std::max(std::accumulate(cell.bar.begin(), cell.bar.end(), 0.0),
                  cell.whisker ? cell.whisker->high : 0);
}

Json bar_json(const Cell& cell, double scale) {
  if (cell.bar.empty() || scale <= 0) return {};
  Json parts = Json::array();
  double start = 0;
  for (const double length : cell.bar) {
    parts.push_back(
        {{"x", place(start / scale)}, {"width", place(length / scale)}, {"colour", parts.size()}});
    start += length;
  }
  const std::optional<Interval>& range = cell.whisker;
  return {{"parts", std::move(parts)},
          {"whisker",
           range ? Json{{"low", place(range->low / scale)}, {"high", place(range->high / scale)}} : Json()}};
}

void add_column(const Grid& grid, size_t index, Json& columns, Json& rows) {
  const Column& column = grid.columns[index];
  double scale = 0;
  bool has_bars = false;
  for (const auto& row : grid.rows) {
    scale = std::max(scale, reach_of(row[index]));
    has_bars |= !row[index].bar.empty();
  }
  const bool is_numeric = index > 0 && !column.is_text && !has_bars;
  const char* style = has_bars ? "bars" : is_numeric ? "numbers" : "words";
  columns.push_back({{"name", column.name}, {"style", style}, {"is_numeric", is_numeric}});
  for (size_t row = 0; row < grid.rows.size(); ++row) {
    const Cell& cell = grid.rows[row][index];
    rows[row]["cells"].push_back({{"text", cell.text},
                                  {"note", cell.note},
                                  {"badge", cell.tone == Tone::neutral ? "" : name_of(cell.tone)},
                                  {"bar", bar_json(cell, scale)},
                                  {"column", column.name},
                                  {"style", style}});
    if (cell.is_verbatim) rows[row]["cells"].back()["is_verbatim"] = true;
  }
}

/// Leaves out the parts that no bar has.
Json legend_json(const Grid& grid) {
  Json legend = Json::array();
  for (size_t part = 0; part < grid.legend.size(); ++part) {
    const auto has_part = [&](const Cell& cell) { return part < cell.bar.size() && cell.bar[part] > 0; };
    if (std::ranges::any_of(grid.rows | std::views::join, has_part))
      legend.push_back({{"name", grid.legend[part]}, {"colour", part}});
  }
  return legend;
}

}  // namespace

void Grid::set(const std::string& column, Cell cell) {
  const size_t index = std::ranges::find(columns, column, &Column::name) - columns.begin();
  if (index == columns.size()) columns.push_back({column});
  rows.back().resize(columns.size());
  rows.back()[index] = std::move(cell);
}

Grid text_grid(std::initializer_list<const char*> columns) {
  Grid grid;
  std::ranges::transform(columns, std::back_inserter(grid.columns), text_column);
  return grid;
}

void Section::list(const std::vector<std::string>& items) {
  if (!items.empty()) blocks_.push_back({{"list", {{"items", items}}}});
}

void Section::callout(Tone tone, const std::string& label, const std::string& text) {
  blocks_.push_back(
      {{"callout", {{"tone", name_of(tone)}, {"label", label}, {"text", text}, {"about", ""}}}});
}

void Section::warning(const std::string& text, const std::string& about) {
  callout(Tone::caution, "Warning", text);
  blocks_.back()["callout"]["about"] = about;
}

bool Section::table(Grid grid, const std::string& title) {
  for (auto& row : grid.rows) row.resize(grid.columns.size());
  Json columns = Json::array();
  Json rows = Json::array();
  for (size_t index = 0; index < grid.columns.size(); ++index) {
    const auto is_filled = [&](const auto& row) { return !row.at(index).text.empty(); };
    if (std::ranges::any_of(grid.rows, is_filled)) add_column(grid, index, columns, rows);
  }
  if (columns.size() < 2) return false;
  const Json legend = legend_json(grid);
  if (!title.empty()) heading(title);
  blocks_.push_back({{"table",
                      {{"columns", std::move(columns)},
                       {"rows", std::move(rows)},
                       {"has_legend", !legend.empty()},
                       {"legend", legend},
                       {"is_long", grid.rows.size() > kMostRowsInView}}}});
  return true;
}

void Section::chart(const Chart& chart) {
  Json drawn = chart_json(chart);
  if (drawn.is_null()) return;
  if (blocks_.empty() || !blocks_.back().contains("figures")) blocks_.push_back(Json::object());
  blocks_.back()["figures"]["charts"].push_back(std::move(drawn));
}

void Section::chart_and_table(const Chart& chart, const Grid& grid) {
  const bool is_narrow = grid.columns.size() <= kMostColumnsBeside;
  if (!is_narrow) this->chart(chart);
  if (table(grid) && is_narrow) blocks_.back()["beside"] = chart_json(chart);
}

}  // namespace accelbench::report
