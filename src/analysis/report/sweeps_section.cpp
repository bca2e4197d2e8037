// Runs that differ in one setting: the batch or the length.

#include <span>

#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

struct Sweep {
  Field field;
  const char* title;
  const char* unit;
  recorded::Settings recorded::Result::* section;
  const char* key;
};

constexpr std::array kSweeps{
    Sweep{Field::batch_size, "Batch size", "samples per device", &recorded::Result::execution, "batch_size"},
    Sweep{Field::seq_len, "Sequence length", "tokens per sample", &recorded::Result::workload, "seq_len"}};

/// The newest run at each value of the setting.
using SweptRuns = std::map<double, const Run*>;

std::vector<SweptRuns> find_sweeps(const Runs& runs, const Sweep& sweep) {
  std::vector<SweptRuns> found;
  for (const Runs& family : alike_but_for(runs, {sweep.field, Field::grad_accum})) {
    SweptRuns swept;
    for (const Runs& repeats :
         group_by(family, [&](const Run& run) { return run.configuration.key(sweep.field); })) {
      const std::optional<double> value = (repeats.front()->result.*sweep.section).number(sweep.key);
      if (value > 0.0) swept[*value] = newest(repeats);
    }
    if (swept.size() > 1) found.push_back(std::move(swept));
  }
  return found;
}

/// The values stand evenly spaced, since they mostly double.
void add_sweeps(Section& section, const Sweep& sweep, std::span<const SweptRuns> families) {
  std::map<double, std::string> values;
  std::vector<Runs> members;
  for (const SweptRuns& swept : families) {
    members.emplace_back();
    for (const auto& [value, run] : swept) {
      values[value] = run->configuration.text(sweep.field);
      members.back().push_back(run);
    }
  }
  const std::vector<std::string> names = family_names(members, {sweep.field, Field::grad_accum});
  Chart chart{.x = {sweep.unit}, .y = {"Tokens/s per accelerator", true}, .has_dots = true};
  Grid grid{.columns = {Column{sweep.title}}};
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
      row.push_back(found == families[i].end() ? Cell() : speed_cell(*found->second));
      if (found == families[i].end()) continue;
      const Run& run = *found->second;
      chart.lines[i].points.push_back({position, run.speed(), run.speed_interval()});
    }
  }
  section.heading(fmt::format("{}, on {}", sweep.title, members[0][0]->configuration.text(Field::model)));
  section.chart_and_table(chart, grid);
}

}  // namespace

void fill_sweeps(Section& section, const Inputs& inputs) {
  const auto model_of = [](const Run& run) { return run.configuration.key(Field::model); };
  for (const Sweep& sweep : kSweeps) {
    for (const Runs& runs : group_by(inputs.current, model_of)) {
      const std::vector<SweptRuns> families = find_sweeps(runs, sweep);
      for (size_t start = 0; start < families.size(); start += kMostLines)
        add_sweeps(section, sweep,
                   std::span(families).subspan(start, std::min(kMostLines, families.size() - start)));
    }
  }
}

}  // namespace accelbench::report
