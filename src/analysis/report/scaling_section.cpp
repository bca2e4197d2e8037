// Runs that differ in their number of ranks.
#include <cmath>

#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

double ranks_of(const Run* run) { return static_cast<double>(run->result.ranks()); }

Point total_speed(const Run* run) {
  return {ranks_of(run), run->speed() * ranks_of(run), scaled(run->speed_interval(), ranks_of(run))};
}

Chart scaling_chart(const Runs& runs) {
  const Run* least = runs.front();
  const auto whole = [](double ranks) { return ranks == std::floor(ranks) ? shortened(ranks) : ""; };
  Chart chart{.x = {.title = "ranks", .format = whole}, .y = {"Total tokens/s", true}, .has_dots = true};
  for (const Runs& same :
       group_by(runs, [](const Run& run) { return run.configuration.key(Field::parallel); })) {
    if (ranks_of(same.back()) == ranks_of(least)) continue;
    const std::string& strategy = same.front()->configuration.text(Field::parallel);
    Line& line = chart.lines.emplace_back(Line{strategy.empty() ? "Measured" : strategy});
    if (same.front() != least && ranks_of(least) == 1) line.points.push_back(total_speed(least));
    for (const Run* run : same) line.points.push_back(total_speed(run));
  }
  Line& linear = chart.lines.emplace_back(Line{.name = "Linear scaling", .is_guide = true});
  for (const Run* end : {least, runs.back()})
    linear.points.push_back({ranks_of(end), ranks_of(end) * least->speed()});
  return chart;
}

Grid scaling_grid(const Runs& runs) {
  const std::vector<std::string> names = unique_names(runs);
  Grid grid{{{"Run"}, {"Ranks"}, {"Global batch"}, {"Total tokens/s"}, {"Efficiency"}}};
  for (const Run* run : runs) {
    const std::optional<RatioOfSpeeds> kept = speed_ratio({runs.front()}, {run});
    grid.rows.push_back({{names[grid.rows.size()]},
                         {grouped(run->result.ranks())},
                         {plain_text(run->result.workload.at("global_batch"))},
                         {human_rate(total_speed(run).y)},
                         run == runs.front() ? Cell{"reference"}
                         : kept              ? figure_cell(kept->value, kept->interval, share_text)
                                             : Cell()});
  }
  return grid;
}

}  // namespace

void fill_scaling(Section& section, const Inputs& inputs) {
  for (Runs& runs : alike_but_for(inputs.current, {Field::ranks, Field::parallel, Field::grad_accum})) {
    std::ranges::stable_sort(runs, {}, ranks_of);
    if (runs.front()->result.ranks() == runs.back()->result.ranks()) continue;
    if (section.empty())
      section.remark("Efficiency is each rank's speed as a share of its speed in the smallest run.");
    const Configuration& configuration = runs.front()->configuration;
    const std::string& threads = configuration.text(Field::threads);
    section.heading(join_filled({shared_label(runs), configuration.whole_text()}, ": ") +
                    (threads.empty() ? "" : fmt::format(", {} a rank", threads)));
    section.chart_and_table(scaling_chart(runs), scaling_grid(runs));
  }
}

}  // namespace accelbench::report
