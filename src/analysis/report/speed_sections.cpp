// How fast each run was, and where its steps' time went.
#include <span>

#include "analysis/report/plain_words.hpp"
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

void set_metric(Grid& grid, const recorded::Metric& metric, const Run& run) {
  if (metric.name == "peak_bytes" || metric.unit == "nats") return;  // they have sections of their own
  if (metric.name != "mfu") {
    const bool is_rate = metric.unit.ends_with("/s");
    grid.set(is_rate ? capitalised(metric.unit) : fmt::format("{} ({})", plain_key(metric.name), metric.unit),
             {human_rate(metric.value)});
    return;
  }
  // MFU is in proportion to the speed, so it takes the speed's interval.
  grid.set("MFU",
           figure_cell(metric.value, scaled(run.speed_interval(), metric.value / run.speed()), share_text));
}

Grid metrics_grid(const Runs& runs, bool has_reference) {
  const std::vector<std::string> names = unique_names(runs);
  const std::vector<std::string> settings = differing_settings(runs, names);
  const std::string headline = capitalised(runs.front()->metrics.front().unit) + " per accelerator";
  Grid grid{{{"Run"}, {headline}, {"Relative"}}};
  for (const Run* run : runs) {
    Cell speed = speed_cell(*run);
    speed.bar = {run->speed()};
    speed.whisker = run->speed_interval();
    const std::string& name = names[grid.rows.size()];
    const std::string file = contains(name, run->log.name) ? "" : run->log.name;
    grid.rows.push_back({{name, join_filled({settings[grid.rows.size()], file})},
                         speed,
                         has_reference && runs.size() > 1 ? ratio_cell(*runs.front(), *run) : Cell()});
    for (const recorded::Metric& metric : std::span(run->metrics).subspan(1)) set_metric(grid, metric, *run);
  }
  return grid;
}

Grid phases_grid(const Runs& runs) {
  Grid grid{.columns = {{"Run"}, {"Median step"}},
            .legend = {"Forward", "Backward", "Optimiser", "Data", "Communication"}};
  for (const Run* run : runs) {
    const auto& shares = run->result.throughput->phase_shares;
    const recorded::StepTimes& step = run->result.throughput->step_time_s;
    if (!step.p50) continue;
    grid.rows.push_back(
        {{run->name}, {human_duration(*step.p50), after("p99 ", if_known(step.p99, human_duration))}});
    if (shares.empty()) continue;
    for (const std::string& phase : grid.legend) {
      const auto share = shares.find(lowercase(phase));
      grid.set(phase, {share == shares.end() ? "" : share_text(share->second)});
      grid.rows.back()[1].bar.push_back(share == shares.end() ? 0 : share->second * *step.p50);
    }
  }
  return grid;
}

Grid ranks_grid(const recorded::Throughput& timing) {
  Grid grid{
      {text_column("Rank"), text_column("Host"), {"Step time"}, {"Communication"}, text_column("Straggler")}};
  for (const recorded::RankTime& rank : timing.ranks) {
    grid.rows.push_back({{fmt::format("Rank {}", rank.rank)},
                         {rank.host},
                         bar_cell(rank.step_time_s, human_duration),
                         {if_known(rank.communication_share, share_text)}});
    if (timing.straggler && timing.straggler->rank == rank.rank && timing.straggler->slower_by)
      grid.set("Straggler", {share_text(*timing.straggler->slower_by) + " slower", "", Tone::caution});
  }
  return grid;
}

Grid untimed_grid(const Runs& runs) {
  Grid grid = text_grid({"Run", "Status", "Reason"});
  for (const Run* run : runs) {
    const bool is_complete = run->result.status == recorded::Status::complete;
    const bool is_fault = is_complete && !run->result.injected_fault().empty();
    if (run->result.failed_audit() && !is_fault) {
      grid.rows.push_back(
          {{run->name, run->log.name}, {"failed audit", "", Tone::bad}, {run->result.audit->text()}});
      continue;
    }
    grid.rows.push_back(
        {{run->name, run->log.name},
         {is_fault      ? "injected fault"
          : is_complete ? "no rate"
                        : name_of(run->result.status),
          "", Tone::bad},
         {is_fault ? "it was made wrong on purpose, so it did other work" : run->result.status_reason}});
  }
  return grid;
}

}  // namespace

void fill_throughput(Section& section, const Inputs& inputs) {
  if (!inputs.current.empty()) {
    section.remark(fmt::format(
        "Medians for one accelerator, with 95% intervals in small print. The intervals cover the noise "
        "within a run, not that between days or machines. Speeds compare only within a table.{}",
        inputs.current.size() < inputs.timed.size()
            ? fmt::format(" Of {}, these are the newest of each configuration.",
                          counted(inputs.timed.size(), "run"))
            : ""));
  }
  for (const Runs& runs : by_workload(inputs.current))
    section.table(metrics_grid(runs, !inputs.is_suites_folder), runs.front()->configuration.workload_text());
  if (std::ranges::any_of(inputs.current,
                          [](const Run* run) { return run->result.throughput->mfu.has_value(); }))
    section.remark("MFU is the model's FLOP/s as a share of the datasheet's dense peak.");
  section.table(untimed_grid(inputs.untimed), "Runs that gave no speed");
}

void fill_step(Section& section, const Inputs& inputs) {
  section.table(phases_grid(inputs.current));
  for (const Run* run : inputs.current) {
    const recorded::Throughput& timing = *run->result.throughput;
    if (timing.ranks.size() > 1) section.table(ranks_grid(timing), "The ranks of " + run->name);
  }
}

}  // namespace accelbench::report
