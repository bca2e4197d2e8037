// Runs that differ in one setting: the batch or the length.
#include <algorithm>
#include <map>
#include <span>

#include "analysis/report/groups.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

struct Sweep {
  Facet facet;
  const char* title;
  const char* unit;
  Json RunFile::* part;
  const char* key;

  /// 0 if the file does not say.
  double value(const Run& run) const {
    const Json found = (run.file.*part).value(key, Json());
    return found.is_number() && found > 0 ? found.get<double>() : 0;
  }
};

constexpr std::array kSweeps{
    Sweep{Facet::batch, "Batch size", "samples a device", &RunFile::execution, "batch_size"},
    Sweep{Facet::length, "Sequence length", "tokens a sample", &RunFile::workload, "seq_len"}};

/// The newest run at each value of the setting.
using SweptRuns = std::map<double, const Run*>;

std::vector<SweptRuns> find_sweeps(const Runs& runs, const Sweep& sweep) {
  std::vector<SweptRuns> found;
  for (const Runs& family : alike_but_for(runs, {sweep.facet, Facet::accumulation})) {
    SweptRuns swept;
    for (const Runs& repeats : group_by(family, [&](const Run& run) { return run.setup.key(sweep.facet); })) {
      if (const double value = sweep.value(*repeats.front()); value > 0) swept[value] = newest(repeats);
    }
    if (swept.size() > 1) found.push_back(std::move(swept));
  }
  return found;
}

/// The values stand evenly spaced, since they mostly double.
void add_sweeps(Section& section, const Sweep& sweep, std::span<const SweptRuns> families) {
  std::map<double, std::string> values;
  Runs leaders;
  for (const SweptRuns& swept : families) {
    leaders.push_back(swept.begin()->second);
    for (const auto& [value, run] : swept) values[value] = run->setup.text(sweep.facet);
  }
  const std::vector<std::string> names = setup_names(leaders, {sweep.facet, Facet::accumulation});
  Chart chart{.x = {sweep.unit}, .y = {"Tokens/s per accelerator", true}, .has_dots = true};
  Grid grid{{text_column(sweep.title)}};
  for (const std::string& name : names) {
    chart.lines.push_back({name});
    grid.columns.push_back({name});
  }
  for (const auto& [value, label] : values) {
    const auto position = static_cast<double>(grid.rows.size());
    if (grid.rows.size() % (1 + values.size() / 9) == 0)
      chart.x.ticks.push_back({position, significant(value, 9)});
    auto& row = grid.rows.emplace_back(std::vector<Cell>{{label}});
    for (size_t i = 0; i < families.size(); ++i) {
      const auto found = families[i].find(value);
      row.push_back(found == families[i].end() ? Cell() : rate_cell(*found->second, false));
      if (found == families[i].end()) continue;
      const Run& run = *found->second;
      chart.lines[i].points.push_back({position, run.tokens_per_s(), run.tokens_interval()});
    }
  }
  section.heading(fmt::format("{}, on {}", sweep.title, leaders.front()->setup.text(Facet::model)));
  section.chart_and_table(chart, grid);
}

}  // namespace

Section sweeps_section(const Evidence& evidence) {
  Section section("sweeps", "Sweeps");
  const auto model_of = [](const Run& run) { return run.setup.key(Facet::model); };
  for (const Sweep& sweep : kSweeps) {
    for (const Runs& runs : group_by(evidence.current, model_of)) {
      const std::vector<SweptRuns> families = find_sweeps(runs, sweep);
      for (size_t start = 0; start < families.size(); start += kMostLines)
        add_sweeps(section, sweep,
                   std::span(families).subspan(start, std::min(kMostLines, families.size() - start)));
    }
  }
  return section;
}

}  // namespace accelbench::report
