// Each configuration over time: its speed, when that or its learning changed, and what changed beneath it.
#include "analysis/report/sections.hpp"
#include "analysis/report/turning_points.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostTrendCharts = 12;
constexpr size_t kMostChanges = 20;
constexpr int64_t kDayS = 86'400;

Axis time_axis(int64_t first_s, int64_t last_s) {
  const int64_t span_s = last_s - first_s;
  int64_t step_s = kDayS * (span_s / (4 * kDayS) + 1);
  for (const int64_t finer_s : {43'200, 21'600, 10'800, 3'600, 1'800, 600, 300, 60, 15, 5, 1}) {
    if (span_s < 5 * finer_s) step_s = finer_s;
  }
  const auto format_at = [&](int64_t at_s) {
    if (at_s % kDayS == 0) return step_s >= 60 * kDayS ? "%d %b %y" : "%d %b";
    return step_s >= 60 ? "%H:%M" : "%H:%M:%S";
  };
  Axis axis{fmt::format("{} to {} UTC", time_text(first_s), time_text(last_s))};
  for (int64_t at_s = (first_s + step_s - 1) / step_s * step_s; at_s <= last_s; at_s += step_s) {
    if (at_s >= first_s) axis.ticks.push_back({static_cast<double>(at_s), time_text(at_s, format_at(at_s))});
  }
  return axis;
}

Chart history_chart(const Runs& history, const std::string& name) {
  const auto rate_text = [](double rate) { return rate < 1e5 ? human_rate(rate) : shortened(rate, 6); };
  Line line{name};
  for (const Run* run : history)
    line.points.push_back({static_cast<double>(*run->started_s), run->speed(), run->speed_interval()});
  return {time_axis(*history.front()->started_s, *history.back()->started_s),
          {.title = "Tokens/s per accelerator", .format = rate_text},
          {line},
          true};
}

struct Change {
  const Run* earlier;
  const Run* later;
  std::string configuration;
  std::string what;
};

void add_changes(Section& section, std::vector<Change> changes) {
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& change) { return change.later->started_s; });
  Grid grid{{{"Configuration"}, text_column("Date"), text_column("Change"), {"Against the previous run"}}};
  for (size_t i = 0; i < std::min(changes.size(), kMostChanges); ++i) {
    const Change& change = changes[i];
    grid.rows.push_back({{change.configuration},
                         {time_text(change.later->started_s)},
                         {change.what},
                         ratio_cell(*change.earlier, *change.later)});
  }
  section.table(grid, "Changes of environment");
  if (changes.size() > kMostChanges)
    section.remark(
        fmt::format("These are the newest {} of {}.", kMostChanges, counted(changes.size(), "change")));
}

/// The back end of attention may change by itself, which is then one of the things that changed.
void add_turning_points(Section& section, const Inputs& inputs) {
  std::vector<TurningPoint> points;
  const auto add = [&](Runs runs, const auto& changes_in) {
    std::erase_if(runs, [](const Run* run) { return !run->is_ours(); });
    for (const Runs& history : histories(runs, {Field::attention, Field::kv_heads, Field::fault}))
      std::ranges::move(changes_in(history), std::back_inserter(points));
  };
  const auto of_learning = [&](const Runs& history) { return learning_changes(history, inputs.settings); };
  Runs throughput_runs = inputs.timed;
  throughput_runs.insert(throughput_runs.end(), inputs.untimed.begin(), inputs.untimed.end());
  std::erase_if(throughput_runs,
                [](const Run* run) { return run->result.kind != recorded::Benchmark::throughput; });
  add(inputs.timed, speed_changes);
  add(throughput_runs, of_learning);
  add(inputs.convergence_runs, of_learning);
  std::ranges::stable_sort(points, std::greater(),
                           [](const TurningPoint& point) { return point.later->started_s; });

  Grid grid = text_grid({"Date, UTC", "Configuration", "Change", "What else changed"});
  for (const TurningPoint& point : std::span(points).first(std::min(points.size(), kMostChanges))) {
    grid.rows.push_back(
        {{time_text(point.later->started_s), point.later->log.name},
         {join_filled({shared_label({point.earlier, point.later}), point.earlier->configuration.whole_text()},
                      ": ")},
         {point.change},
         {coinciding_changes(point)}});
  }
  section.table(grid, "When speed or learning changed");
  if (points.size() > kMostChanges)
    section.remark(
        fmt::format("These are the newest {} of {}.", kMostChanges, counted(points.size(), "change")));
}

}  // namespace

void fill_trends(Section& section, const Inputs& inputs) {
  if (inputs.is_suites_folder) return;  // its runs are entries, and its table has their history
  if (!inputs.fleets.empty() && inputs.fleets.back().name.empty()) return;  // its runs are nodes, not nights
  add_turning_points(section, inputs);
  const std::vector<Runs> all = histories(inputs.timed);
  Runs latest;
  for (const Runs& history : all) latest.push_back(history.back());
  const std::vector<std::string> names = family_names(all);

  Grid grid{{{"Configuration"},
             {"Runs"},
             {"Newest tokens/s"},
             {"Against the previous run"},
             {"Against the first"}}};
  std::vector<Change> changes;
  for (size_t i = 0; i < all.size(); ++i) {
    const Runs& history = all[i];
    if (i < kMostTrendCharts) section.chart(history_chart(history, names[i]));
    for (size_t next = 1; next < history.size(); ++next) {
      const std::string what = changes_text(environment_changes(*history[next - 1], *history[next]));
      if (!what.empty()) changes.push_back({history[next - 1], history[next], names[i], what});
    }
    grid.rows.push_back({{names[i], latest[i]->configuration.workload_text()},
                         {grouped(std::ssize(history))},
                         speed_cell(*latest[i]),
                         ratio_cell(*history[history.size() - 2], *latest[i]),
                         ratio_cell(*history.front(), *latest[i])});
  }
  if (all.size() > kMostTrendCharts)
    section.remark(fmt::format("The charts are of the first {} configurations.", kMostTrendCharts));
  section.table(grid);
  add_changes(section, std::move(changes));
}

}  // namespace accelbench::report
