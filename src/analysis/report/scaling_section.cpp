// Runs that differ in their number of ranks.
#include <algorithm>
#include <cmath>

#include "analysis/report/groups.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

double total_rate(const Run& run) { return run.tokens_per_s() * static_cast<double>(run.ranks); }

Chart scaling_chart(const Runs& runs) {
  const Run& least = *runs.front();
  const auto most = static_cast<double>(runs.back()->ranks);
  const auto whole = [](double ranks) { return ranks == std::floor(ranks) ? shortened(ranks) : ""; };
  Chart chart{.x = {.title = "ranks", .format = whole}, .y = {"Tokens/s in all", true}, .has_dots = true};
  const auto point_of = [](const Run& run) {
    const auto ranks = static_cast<double>(run.ranks);
    const std::optional<Interval>& each = run.tokens_interval();
    return Point{ranks, total_rate(run),
                 each ? std::optional(Interval{each->low * ranks, each->high * ranks}) : std::nullopt};
  };
  for (const Runs& same : group_by(runs, [](const Run& run) { return run.setup.text(Facet::parallel); })) {
    if (same.back()->ranks == least.ranks) continue;
    const std::string& strategy = same.front()->setup.text(Facet::parallel);
    Line& line = chart.lines.emplace_back(Line{strategy.empty() ? "Measured" : strategy});
    if (same.front() != &least && least.ranks == 1) line.points.push_back(point_of(least));
    for (const Run* run : same) line.points.push_back(point_of(*run));
  }
  const Point start{static_cast<double>(least.ranks), total_rate(least)};
  chart.lines.push_back({"Perfect scaling", {start, {most, most * least.tokens_per_s()}}, true});
  return chart;
}

Grid scaling_grid(const Runs& runs) {
  const std::vector<std::string> names = unique_names(runs);
  Grid grid{{text_column("Run"), {"Ranks"}, {"Global batch"}, {"Tokens/s in all"}, {"Efficiency"}}};
  for (const Run* run : runs) {
    const std::optional<SpeedRatio> kept = speed_ratio({runs.front()}, {run});
    grid.rows.push_back({{names[grid.rows.size()]},
                         {grouped(run->ranks)},
                         {plain_text(run->file.workload.value("global_batch", Json()))},
                         {human_rate(total_rate(*run))},
                         run == runs.front() ? Cell{"reference"}
                         : kept ? Cell{share_text(kept->value), range_text(kept->interval, share_text)}
                                : Cell()});
  }
  return grid;
}

}  // namespace

Section scaling_section(const Evidence& evidence) {
  Section section("scaling", "Scaling");
  for (Runs& runs : alike_but_for(evidence.current, {Facet::ranks, Facet::parallel, Facet::accumulation})) {
    std::ranges::stable_sort(runs, {}, &Run::ranks);
    if (runs.front()->ranks == runs.back()->ranks) continue;
    if (section.empty())
      section.remark("Efficiency is each rank's speed as a share of its speed in the smallest run.");
    const Setup& setup = runs.front()->setup;
    const std::string& threads = setup.text(Facet::threads);
    section.heading(setup.whole_text() + (threads.empty() ? "" : fmt::format(", {} a rank", threads)));
    section.chart_and_table(scaling_chart(runs), scaling_grid(runs));
  }
  return section;
}

}  // namespace accelbench::report
