// What `import` prints.
#include "analysis/serving/import.hpp"
#include "analysis/serving/workloads.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

std::string figure_cell(std::optional<double> value) {
  if (!value) return "";
  const std::string text = fixed(*value, 2);
  return *value >= 1e15
             ? text
             : grouped(*parse_integer(text.substr(0, text.size() - 3))) + text.substr(text.size() - 3);
}

std::string output_cell(const Point& point) {
  if (point.failed_requests > 0) return fmt::format("none: {} failed", grouped(*point.failed_requests));
  return point.has_speed() ? figure_cell(point.output_tokens_per_sec) : "none";
}

}  // namespace

Grid without_empty_columns(Grid rows) {
  Grid kept(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    if (std::all_of(rows.begin() + 1, rows.end(), [&](const auto& row) { return row[column].empty(); }))
      continue;
    for (size_t i = 0; i < rows.size(); ++i)
      kept[i].push_back(rows[i][column].empty() ? "-" : std::move(rows[i][column]));
  }
  return kept;
}

std::string points_table(const Results& results) {
  Points points;
  for (const Point& point : results.points) points.push_back(&point);
  const std::set<std::string> varied = varied_settings(points);
  const bool has_one_model =
      std::ranges::all_of(points, [&](const Point* point) { return point->model == points.front()->model; });
  Grid rows{{"Model", "Scenario", "Precision", "Devices", "In", "Out", "Depth", "At a time", "Requests/s",
             "Output tokens/s", "Total tokens/s", "Prompt tokens/s", "TTFT ms", "TPOT ms", "Settings"}};
  const auto count = [](std::optional<double> value) { return value ? fixed(*value, 0) : ""; };
  for (const Point* point : points) {
    rows.push_back({has_one_model ? "" : model_name(*point), replaced(name_of(point->scenario), "_", " "),
                    point->precision, grouped(point->devices), count(point->input_len),
                    count(point->output_len), count(point->depth), count(point->concurrency),
                    point->request_rate ? fmt::format("{:g}", *point->request_rate) : "", output_cell(*point),
                    figure_cell(point->total_tokens_per_sec), figure_cell(point->prefill_tokens_per_sec),
                    figure_cell(point->ttft_ms.median), figure_cell(point->tpot_ms.median),
                    settings_text(*point, varied)});
  }
  Table table;
  for (std::vector<std::string>& row : without_empty_columns(std::move(rows))) table.add(std::move(row));
  std::vector<std::string> title{results.label, has_one_model ? model_name(*points.front()) : "",
                                 results.accelerator, results.tool};
  std::erase(title, "");
  return printable(fmt::format("{}\n\n{}", join(title), table.text()));
}

}  // namespace accelbench::serving
