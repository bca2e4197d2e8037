// What each run took besides time: memory, checkpoints and power.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

std::string watts_text(double watts) { return fixed(watts, 0) + " W"; }

Grid peaks_grid(const Runs& runs) {
  Grid grid{{{"Run"}, {"Peak"}, {"Model state"}, {"Of the device"}}};
  for (const Run* run : runs) {
    const auto& [peak, model_state] = run->result.memory;
    if (!peak) continue;
    const std::optional<double> capacity = run->result.environment.number("device_memory_bytes");
    grid.rows.push_back(
        {{run->name},
         bar_cell(peak, human_bytes),
         {if_known(model_state, human_bytes)},
         capacity > 0.0 ? Cell{share_text(*peak / *capacity), "of " + human_bytes(*capacity)} : Cell()});
  }
  return grid;
}

Grid checkpoints_grid(const Inputs& inputs) {
  Grid grid{{{"Run"}, {"Median save"}, {"Size"}, {"Restore"}}};
  for (const Run* run : inputs.current_and_convergence_runs()) {
    if (!run->result.checkpoints) continue;
    const auto& [saves, restore_s] = *run->result.checkpoints;
    if (saves.empty() && !restore_s) continue;
    grid.rows.push_back({{run->name, run->log.name}, {}, {}, {if_known(restore_s, human_duration)}});
    if (saves.empty()) continue;
    grid.set("Median save", {human_duration(median(run->result.checkpoints->save_seconds())),
                             counted(saves.size(), "save")});
    grid.set("Size", {if_known(saves.back().bytes, human_bytes)});
  }
  return grid;
}

}  // namespace

void fill_memory(Section& section, const Inputs& inputs) {
  const Runs& runs = inputs.current.empty() ? inputs.convergence_runs : inputs.current;
  const auto is_on_cpu = [](const Run* run) { return run->result.accelerator == "cpu"; };
  if (section.table(peaks_grid(runs)) && std::ranges::any_of(runs, is_on_cpu))
    section.remark("On a CPU the peak is the whole process's resident size, libraries included.");
  section.table(checkpoints_grid(inputs), "Checkpoints");
}

void fill_power(Section& section, const Inputs& inputs) {
  Grid grid{{{"Run"}, {"Tokens per joule"}, {"Mean power"}, {"Hottest"}, {"Throttled"}}};
  for (const Run* run : inputs.current) {
    const recorded::Telemetry power = run->result.telemetry.value_or(recorded::Telemetry());
    if (!power.tokens_per_joule && !power.mean_watts && !power.max_celsius) continue;
    grid.rows.push_back(
        {{run->name},
         bar_cell(power.tokens_per_joule, human_rate),
         {if_known(power.mean_watts, watts_text), after("limit ", if_known(power.limit_watts, watts_text))},
         {power.max_celsius ? fixed(*power.max_celsius, 0) + " °C" : ""},
         {if_known(power.throttled_share, share_text)}});
  }
  if (section.table(grid))
    section.remark(
        "From the accelerator's own sensors over the timed steps. The host and cooling are left out.");
}

}  // namespace accelbench::report
