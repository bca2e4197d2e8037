// What each run took besides time: memory, checkpoints and power.
#include <algorithm>

#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

Cell bar_cell(const std::optional<double>& value, std::string (*format)(double)) {
  return value ? Cell{.text = format(*value), .bar = {*value}} : Cell();
}

std::string watts_text(double watts) { return fixed(watts, 0) + " W"; }

Grid peaks_grid(const Runs& runs) {
  Grid grid{{text_column("Run"), {"Peak"}, {"Model state"}, {"Of the device"}}};
  for (const Run* run : runs) {
    const Footprint& used = run->footprint;
    if (!used.peak_bytes) continue;
    const Cell share = used.capacity_bytes > 0.0 ? Cell{share_text(*used.peak_bytes / *used.capacity_bytes),
                                                        "of " + human_bytes(*used.capacity_bytes)}
                                                 : Cell();
    grid.rows.push_back({{run->name},
                         bar_cell(used.peak_bytes, human_bytes),
                         {if_known(used.model_state_bytes, human_bytes)},
                         share});
  }
  return grid;
}

Grid checkpoints_grid(const Evidence& evidence) {
  Grid grid{{text_column("Run"), {"Median save"}, {"Size"}, {"Restore"}}};
  for (const Runs* runs : {&evidence.current, &evidence.learners}) {
    for (const Run* run : *runs) {
      const Footprint& used = run->footprint;
      const std::vector<double>& saves = used.checkpoints.save_seconds;
      if (saves.empty() && !used.checkpoints.restore_seconds) continue;
      grid.rows.push_back(
          {{run->name, run->file.log.name},
           saves.empty() ? Cell() : Cell{human_duration(median(saves)), counted(saves.size(), "save")},
           {if_known(used.checkpoints.bytes, human_bytes)},
           {if_known(used.checkpoints.restore_seconds, human_duration)}});
    }
  }
  return grid;
}

}  // namespace

Section memory_section(const Evidence& evidence) {
  Section section("memory", "Memory");
  const Runs& runs = evidence.current.empty() ? evidence.learners : evidence.current;
  const auto is_on_cpu = [](const Run* run) { return run->file.accelerator == "cpu"; };
  if (section.table(peaks_grid(runs)) && std::ranges::any_of(runs, is_on_cpu))
    section.remark("On a CPU the peak is the whole process's resident size, libraries included.");
  section.table(checkpoints_grid(evidence), "Checkpoints");
  return section;
}

Section power_section(const Evidence& evidence) {
  Grid grid{{text_column("Run"), {"Tokens per joule"}, {"Mean power"}, {"Hottest"}, {"Throttled"}}};
  for (const Run* run : evidence.current) {
    const Power& power = run->power;
    if (!power.tokens_per_joule && !power.mean_watts && !power.max_celsius) continue;
    grid.rows.push_back({{run->name},
                         bar_cell(power.tokens_per_joule, human_rate),
                         {if_known(power.mean_watts, watts_text),
                          power.limit_watts ? "limit " + watts_text(*power.limit_watts) : ""},
                         {power.max_celsius ? fixed(*power.max_celsius, 0) + " °C" : ""},
                         {if_known(power.throttled_share, share_text)}});
  }
  Section section("power", "Power");
  if (section.table(grid))
    section.remark(
        "From the accelerator's own sensors over the timed steps. The host and cooling are left out.");
  return section;
}

}  // namespace accelbench::report
