// What each machine serves: its output against the time that a user waits.
#include "analysis/report/sections.hpp"
#include "analysis/report/serving_lines.hpp"

namespace accelbench::report {
namespace {

std::string milliseconds_text(double ms) { return human_duration(ms / 1000); }

Cell latency_cell(const serving::Latency& ms) {
  const std::string tail = after("p99 ", if_known(ms.p99, milliseconds_text));
  if (ms.median) return {milliseconds_text(*ms.median), tail};
  return {if_known(ms.mean, milliseconds_text), join_filled({"mean", tail})};
}

Cell per_device_cell(const std::optional<double>& rate, const serving::Point& point) {
  return {rate ? human_rate(*rate / static_cast<double>(point.devices)) : ""};
}

std::string scenario_words(serving::Scenario scenario) {
  constexpr std::array kWords{"through a server", "all requests at once", "one batch at a time",
                              "one stream"};
  return kWords.at(static_cast<size_t>(scenario));
}

Grid served_grid() {
  return {{{"Run"},
           {"Load"},
           {"Output tokens/s per device"},
           {"Input and output tokens/s per device"},
           {"Prompt tokens/s per device"},
           {"First token"},
           {"Per token"},
           {"Between tokens"},
           {"Whole request"}}};
}

void add_served_rows(Grid& grid, const ServingLine& line, bool has_bars) {
  for (const serving::Point* point : line.points) {
    std::vector<std::string> setup{counted(point->devices, "device"), point->precision,
                                   line.files.front()->tool, line.settings};
    std::erase_if(setup, [&](const std::string& part) { return contains(line.name, part); });
    const std::optional<Interval> interval =
        scaled(point->output_interval, 1 / static_cast<double>(point->devices));
    Cell output = figure_cell(point->output_per_device(), interval, human_rate);
    if (has_bars) output.bar = {point->output_per_device()};
    output.whisker = interval;
    const bool has_tpot = point->tpot_ms.median || point->tpot_ms.mean;
    grid.rows.push_back({point == line.points.front() ? Cell{line.name, join(setup)} : Cell(),
                         {replaced(replaced(load_text(*point), "requests at", "at"), "request at", "at")},
                         output,
                         per_device_cell(point->total_tokens_per_sec, *point),
                         per_device_cell(point->prefill_tokens_per_sec, *point),
                         latency_cell(point->ttft_ms),
                         latency_cell(point->tpot_ms),
                         has_tpot ? Cell() : latency_cell(point->itl_ms),
                         latency_cell(point->e2e_ms)});
  }
}

void add_served_workload(Section& section, const ServingWorkload& lines) {
  const auto unknown_in = [](const ServingLine& line) {
    return unknown_facts(*line.points[0], *line.points[0]);
  };
  const auto fullest =
      std::ranges::min_element(lines, {}, [&](const auto& line) { return unknown_in(line).size(); });
  const std::string work = workload_text(*fullest->points.front());
  const std::string scenario = scenario_words(fullest->points.front()->scenario);
  section.heading(work.empty() ? capitalised(scenario) : fmt::format("{}, {}", work, scenario));
  size_t lines_drawn = 0;
  for (const Chart& chart : latency_charts(lines)) {
    section.chart(chart);
    lines_drawn = std::max(lines_drawn, chart.lines.size());
  }
  if (lines_drawn > 0 && lines_drawn < lines.size())
    section.remark(
        fmt::format("The charts show {} of the {}.", lines_drawn, counted(lines.size(), "set-up")));
  Grid grid = served_grid();
  for (const ServingLine& line : lines) add_served_rows(grid, line, lines_drawn < lines.size());
  section.table(grid);
  for (const ServingLine& line : lines) {
    if (!unknown_in(line).empty() && lines.size() > 1)
      section.warning(fmt::format("the {} went unrecorded, so the work may not be the same",
                                  join(unknown_in(line), " and ")),
                      line.name);
  }
}

Grid speedless_grid(const std::vector<serving::Results>& files) {
  Grid grid{{{"Run"}, text_column("Workload"), {"Prompt tokens/s per device"}, text_column("Why")}};
  for (const serving::Results& file : files) {
    for (const serving::Point& point : file.points) {
      if (point.has_speed()) continue;
      const bool has_failed = point.failed_requests > 0;
      grid.rows.push_back({{serving_name(file), point.precision},
                           {join_filled({workload_text(point), load_text(point)})},
                           has_failed ? Cell() : per_device_cell(point.prefill_tokens_per_sec, point),
                           has_failed
                               ? Cell{counted(*point.failed_requests, "request") + " failed", "", Tone::bad}
                           : point.prefill_tokens_per_sec ? Cell{"it timed only the prompt"}
                                                          : Cell{"it made no output", "", Tone::bad}});
    }
  }
  return grid;
}

}  // namespace

void fill_serving(Section& section, const Inputs& inputs) {
  const std::vector<ServingWorkload> workloads = serving_workloads(inputs.servings);
  if (!workloads.empty())
    section.remark(
        "More requests at a time give more output for the money, and make each user wait longer. Times are "
        "medians unless marked. Speeds compare only within a workload.");
  std::map<serving::Scenario, Grid> lone_points;
  for (const ServingWorkload& lines : workloads) {
    if (lines.size() > 1 || lines[0].points.size() > 1) {
      add_served_workload(section, lines);
      continue;
    }
    const serving::Point& point = *lines[0].points[0];
    Grid& grid = lone_points.try_emplace(point.scenario, served_grid()).first->second;
    grid.columns[1] = text_column("Workload");
    add_served_rows(grid, lines[0], false);
    Cell& load = grid.rows.back()[1];
    if (!workload_text(point).empty()) load = {workload_text(point), load.text};
  }
  for (const auto& [scenario, grid] : lone_points)
    section.table(grid, "Workloads with one point each, " + scenario_words(scenario));
  section.table(speedless_grid(inputs.servings), "Runs with no output speed");
  for (const serving::Results& file : inputs.servings) {
    for (const std::string& warning : file.warnings) section.warning(warning, serving_name(file));
  }
}

}  // namespace accelbench::report
