// The ranking of a cost report and its verdict, for a terminal.
#include <algorithm>
#include <ranges>

#include "analysis/cost/wording.hpp"
#include "analysis/phrasing.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr size_t kFlipsShown = 3;

std::string overlap_text(const OfferCost& offer) {
  const double runs =
      offer.year ? offer.year->tuning_devices / static_cast<double>(*offer.billed_devices) : 1;
  return runs > 1 ? fmt::format(", {} at once", amount_text(runs)) : "";
}

/// Under their headings. Every offer of a report has the same ones.
std::vector<std::pair<std::string, std::string>> ranking_cells(const OfferCost& offer,
                                                               const CostReport& report) {
  const auto dollars = [](const std::optional<double>& value) { return value ? dollar_text(*value) : ""; };
  std::vector<std::pair<std::string, std::string>> cells{
      {"Offer", fmt::format("{}. {}", offer.rank, offer.name)},
      {total_heading(report), dollar_text(offer.total_cost)},
      {"Price of a device", price_text(offer)}};
  if (offer.year && offer.serving && report.job.tunes())
    cells.insert(cells.end(), {{"Tuning", round_dollar_text(offer.year->tuning)},
                               {"Serving", round_dollar_text(offer.year->serving)}});
  if (offer.serving)
    cells.emplace_back("$/M output tokens", dollar_text(offer.serving->cost_per_million_output_tokens));
  if (report.job.tunes()) {
    if (!offer.year && report.job.tokens)
      cells.emplace_back("$/M tokens", dollars(offer.cost_per_million_tokens));
    cells.emplace_back(
        offer.year ? "A run" : "Time",
        fmt::format("{} on {}", hours_text(*offer.wall_hours), offer.devices) + overlap_text(offer));
    cells.emplace_back(
        "Speed", speed_source_text(offer) + (offer.rate.is_above_ceiling() ? ", ABOVE THE CEILING" : ""));
  } else {
    cells.emplace_back("Load", offer.serving->load);
  }
  return cells;
}

std::string ranking_text(const CostReport& report) {
  Table table;
  const std::vector<const OfferCost*> ranking = report.ranking();
  for (const OfferCost* offer : ranking) {
    std::vector<std::string> headings, cells;
    for (auto& [heading, cell] : ranking_cells(*offer, report)) {
      headings.push_back(std::move(heading));
      cells.push_back(std::move(cell));
    }
    if (offer == ranking.front()) table.add(headings);
    table.add(cells);
  }
  for (const ExcludedOffer& offer : report.excluded)
    table.add({"-  " + offer.name, "misses the latency limit: " + offer.reason});
  return table.text();
}

}  // namespace

std::string cost_report_table(const CostReport& report) {
  Table table;
  table.add({"Verdict", report.reason});
  const OfferCost& best = *report.ranking().front();
  const std::optional<VersusBaseline>& versus = best.versus_baseline;
  if (versus && report.verdict != Advice::too_close &&
      (versus->pays_back_later() || report.baseline != report.runner_up)) {
    table.add({"Saving", fmt::format("{} saves {}, {:.2f}% of {}, and pays back {}", best.name,
                                     dollar_text(versus->savings_usd), versus->savings_pct, report.baseline,
                                     payback_text(*versus))});
  }
  if (const std::string later = later_years_text(report); !later.empty()) table.add({"Later", later});
  const char* heading = "Flips if";
  const size_t shown = report.verdict == Advice::withheld ? 0 : kFlipsShown;
  for (const Sensitivity* input : flips_of(report) | std::views::take(shown))
    table.add({std::exchange(heading, "  or"), flip_text(*input)});
  const PricedJob& job = report.job;
  table.add({"Work", job_text(job) + (job.seq_len ? fmt::format("; tuned at length {}", *job.seq_len) : "") +
                         (job.lora ? " with LoRA" : "")});
  if (report.convergence.scores) table.add({"Task scores", name_of(*report.convergence.scores)});
  if (const std::optional<Verdict> verdict = report.convergence.verdict)
    table.add({"Convergence", fmt::format("{} ({})", name_of(*verdict), report.convergence.reason)});
  return ranking_text(report) + "\n" + table.text();
}

}  // namespace accelbench::cost
