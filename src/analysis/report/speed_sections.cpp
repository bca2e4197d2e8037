// How fast each run was, and where its steps' time went.
#include <algorithm>

#include "analysis/report/groups.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// MFU is in proportion to the rate, so it takes the rate's interval.
Cell mfu_cell(const Run& run) {
  if (!run.timing.mfu) return {};
  const auto at_rate = [&](double rate) { return share_text(*run.timing.mfu * rate / run.tokens_per_s()); };
  return {share_text(*run.timing.mfu), range_text(run.tokens_interval(), at_rate)};
}

Grid rates_grid(const Runs& runs) {
  const std::vector<std::string> names = setup_names(runs);
  Grid grid{
      {text_column("Run"), {"Tokens/s per accelerator"}, {"Relative"}, {"Samples/s"}, {"TFLOP/s"}, {"MFU"}}};
  for (const Run* run : runs) {
    grid.rows.push_back({{names[grid.rows.size()], run->file.log.name},
                         rate_cell(*run, true),
                         runs.size() > 1 ? ratio_cell(*runs.front(), *run) : Cell(),
                         {human_rate(run->file.rates->samples_per_s)},
                         {if_known(run->timing.tflops, human_rate)},
                         mfu_cell(*run)});
  }
  return grid;
}

Grid phases_grid(Runs runs) {
  std::erase_if(runs, [](const Run* run) { return !run->timing.median_step_s; });
  const std::array<std::pair<const char*, const char*>, 5> phases{{{"forward", "Forward"},
                                                                   {"backward", "Backward"},
                                                                   {"optimiser", "Optimiser"},
                                                                   {"data", "Data"},
                                                                   {"communication", "Communication"}}};
  Grid grid{{text_column("Run"), {"Median step"}}};
  for (const Run* run : runs) {
    const Timing& timing = run->timing;
    grid.rows.push_back({{run->name},
                         {human_duration(*timing.median_step_s),
                          timing.p99_step_s ? "p99 " + human_duration(*timing.p99_step_s) : ""}});
  }
  for (const auto& [key, label] : phases) {
    const auto has_phase = [wanted = key](const Run* run) {
      return run->timing.phase_shares.contains(wanted);
    };
    if (std::ranges::none_of(runs, has_phase)) continue;
    grid.columns.push_back({label});
    grid.legend.emplace_back(label);
    auto row = grid.rows.begin();
    for (const Run* run : runs) {
      const double share = has_phase(run) ? run->timing.phase_shares.at(key) : 0;
      if (!run->timing.phase_shares.empty()) (*row)[1].bar.push_back(share * *run->timing.median_step_s);
      (row++)->push_back({has_phase(run) ? share_text(share) : ""});
    }
  }
  return grid;
}

Grid ranks_grid(const Run& run) {
  Grid grid{
      {text_column("Rank"), text_column("Host"), {"Step time"}, {"Communication"}, text_column("Straggler")}};
  for (const RankTime& rank : run.timing.ranks) {
    Cell time{if_known(rank.step_time_s, human_duration)};
    if (rank.step_time_s) time.bar = {*rank.step_time_s};
    const Cell straggler =
        rank.straggles_by ? Cell{share_text(*rank.straggles_by) + " slower", "", Tone::caution} : Cell();
    grid.rows.push_back({{fmt::format("Rank {}", rank.rank)},
                         {rank.host},
                         time,
                         {if_known(rank.communication_share, share_text)},
                         straggler});
  }
  return grid;
}

}  // namespace

Section throughput_section(const Evidence& evidence) {
  Section section("throughput", "Throughput");
  if (!evidence.current.empty()) {
    section.remark(fmt::format(
        "Medians for one accelerator, with 95% intervals in small print. The intervals cover the noise "
        "within a run, not that between days or machines. Speeds compare only within a table.{}",
        evidence.current.size() < evidence.timed.size()
            ? fmt::format(" Of {}, these are the newest of each set-up.",
                          counted(evidence.timed.size(), "run"))
            : ""));
  }
  for (const Runs& runs : by_workload(evidence.current))
    section.table(rates_grid(runs), runs.front()->setup.workload_text());
  if (std::ranges::any_of(evidence.current, [](const Run* run) { return run->timing.mfu.has_value(); }))
    section.remark("MFU is the model's arithmetic as a share of the datasheet's dense peak.");

  Grid untimed{{text_column("Run"), text_column("Status"), text_column("Reason")}};
  for (const Run* run : evidence.untimed) {
    const std::string& status = run->file.status;
    const bool is_fault = status == "complete" && run->has_fault();
    untimed.rows.push_back(
        {{run->name, run->file.log.name},
         {is_fault               ? "planted fault"
          : status == "complete" ? "no rate"
                                 : status,
          "", Tone::bad},
         {is_fault ? "it was run with --inject-fault, so it did other work" : run->file.status_reason}});
  }
  section.table(untimed, "Runs that gave no speed");
  return section;
}

Section step_section(const Evidence& evidence) {
  Section section("step", "Inside a step");
  section.table(phases_grid(evidence.current));
  for (const Run* run : evidence.current) {
    if (run->timing.ranks.size() > 1) section.table(ranks_grid(*run), "The ranks of " + run->name);
  }
  return section;
}

}  // namespace accelbench::report
