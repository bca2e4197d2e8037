// What the job would cost on each offer, as `cost` worked it out.
#include <ranges>
#include <set>

#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostSensitivities = 5;

/// The parts of a cost, grouped so that each group has a colour.
constexpr std::array<const char*, kMostLines> kCostParts{
    "Accelerators",        "Power", "Migration, validation, engineering",
    "Storage and network", "Queue", "Contingency"};

std::vector<double> parts_of(const cost::Breakdown& costs) {
  return {costs.accelerators,
          costs.power,
          costs.migration + costs.validation + costs.engineering,
          costs.storage + costs.egress + costs.interconnect,
          costs.queue,
          costs.contingency};
}

std::string hours_text(double hours) {
  return hours < 1 ? human_duration(hours * 3600)
                   : (hours < 100 ? fixed(hours, 1) : human_rate(hours)) + " h";
}

std::string terms_text(const cost::OfferCost& offer) {
  return join_filled({offer.billed_devices ? counted(*offer.billed_devices, "device") : "",
                      offer.pricing ? replaced(name_of(*offer.pricing), "_", " ") : ""});
}

Grid totals_grid(const CostFile& report) {
  Grid grid{.columns = {{"Offer"}, {"Total"}, text_column("Speed is")},
            .legend = {kCostParts.begin(), kCostParts.end()}};
  for (const cost::OfferCost& offer : report.offers) {
    Cell total = figure_cell(offer.total_cost, offer.total_interval, round_dollar_text);
    total.bar = parts_of(offer.breakdown);
    total.whisker = offer.total_interval;
    const Tone tone = offer.rate.source == cost::RateSource::measured ? Tone::neutral : Tone::caution;
    grid.rows.push_back({{offer.name, terms_text(offer)}, total, {name_of(offer.rate.source), "", tone}});
    grid.set("Wall time", {if_known(offer.wall_hours, hours_text)});
    grid.set("Per million tokens", {if_known(offer.cost_per_million_tokens, round_dollar_text)});
    grid.set("Per million samples", {if_known(offer.cost_per_million_samples, round_dollar_text)});
  }
  return grid;
}

/// Empty if only one part is charged, since it would repeat the totals.
Grid breakdown_grid(const CostFile& report) {
  Grid grid{.columns = {Column{"Offer"}}};
  std::set<size_t> charged;
  for (const cost::OfferCost& offer : report.offers) {
    grid.rows.push_back({{offer.name}});
    const std::vector<double> parts = parts_of(offer.breakdown);
    for (size_t i = 0; i < parts.size(); ++i) {
      grid.set(kCostParts.at(i), {parts[i] > 0 ? round_dollar_text(parts[i]) : ""});
      if (parts[i] > 0) charged.insert(i);
    }
  }
  return charged.size() < 2 ? Grid() : grid;
}

Grid break_even_grid(const CostFile& report) {
  Grid grid{{{"Offer"}, {"Saving"}}};
  for (const cost::OfferCost& offer : report.offers) {
    if (!offer.versus_baseline) continue;
    const cost::VersusBaseline& versus = *offer.versus_baseline;
    const cost::BreakEvenVolume volume = versus.break_even_volume.value_or(cost::BreakEvenVolume());
    const std::optional<double>& hourly = versus.break_even_hourly_cost;
    grid.rows.push_back(
        {{offer.name}, figure_cell(versus.savings_usd, versus.savings_interval, round_dollar_text)});
    grid.set("Cheaper for jobs", {after(fmt::format("{} ", name_of(volume.cheaper)), size_text(volume))});
    grid.set("Break-even price",
             {if_known(hourly ? hourly : versus.break_even_purchase_cost, round_dollar_text),
              hourly ? "a device-hour" : "a device"});
    grid.set("Pays back in", {if_known(versus.payback_hours, hours_text)});
  }
  return grid;
}

Grid sensitivity_grid(const CostFile& report) {
  Grid grid{{{"Input"},
             {report.offers.size() > 1 ? "A 10% change moves the cheapest offer's lead by"
                                       : "A 10% change moves the total by"},
             text_column("Effect")}};
  for (const cost::Sensitivity& input : report.sensitivity | std::views::take(kMostSensitivities)) {
    grid.rows.push_back({{join_filled({input.offer.value_or(""), input.input}, ": ")},
                         bar_cell(input.swing, round_dollar_text),
                         {input.changes_cheapest ? "changes the cheapest" : "", "", Tone::caution}});
  }
  return grid;
}

/// A key such as "offers[1].extras.contingency" goes to the row of its offer.
Grid defaults_grid(const CostFile& report) {
  constexpr std::string_view kOffer = "offers[";
  std::map<int64_t, std::array<std::vector<std::string>, 2>> by_offer;  // -1 is the job
  for (const auto& [key, value] : report.assumed) {
    int64_t index = -1;
    if (key.starts_with(kOffer))
      index = parse_integer(key.substr(kOffer.size(), key.find("].") - kOffer.size())).value_or(-1);
    if (index < 0 || index >= std::ssize(report.offers)) index = -1;
    const std::string name = index < 0 ? key : key.substr(key.rfind('.') + 1);
    auto& [others, zeros] = by_offer[index];
    (value == 0 ? zeros : others)
        .push_back(value == 0 ? name : fmt::format("{} = {}", name, plain_text(value)));
  }
  Grid grid = text_grid({"For", "Assumed", "Taken as zero"});
  for (const auto& [index, keys] : by_offer)
    grid.rows.push_back(
        {{index < 0 ? "The job" : report.offers[index].name}, {join(keys[0])}, {join(keys[1])}});
  return grid;
}

void add_cost_report(Section& section, const CostFile& report, const Inputs& inputs) {
  if (inputs.withholds_advice() && report.verdict != cost::Advice::withheld) {
    section.callout(
        inputs.learning(), "No recommendation",
        inputs.convergence_fails()
            ? "the runs do not learn the same, so these are not prices for the same result"
            : "the runs were not shown to learn the same, so these may not be prices for the same result");
  } else {
    const bool is_firm =
        report.verdict == cost::Advice::recommended || report.verdict == cost::Advice::single_offer;
    section.callout(is_firm ? Tone::neutral : Tone::caution, is_firm ? "Finding" : "No recommendation",
                    report.reason);
  }
  section.table(totals_grid(report));
  for (const std::string& warning : report.warnings) section.callout(Tone::caution, "Warning", warning);
  section.table(breakdown_grid(report), "Cost breakdown");
  section.table(break_even_grid(report), "Break-even against " + report.baseline);
  for (const cost::OfferCost& offer : report.offers) {
    if (offer.reservation)
      section.remark(fmt::format("For {}, reserving pays if the devices are in use for over {} of the term.",
                                 offer.name, share_text(offer.reservation->break_even_use)));
  }
  section.table(sensitivity_grid(report), "Sensitivity");
  section.table(defaults_grid(report), "Defaults that were assumed");
}

}  // namespace

void fill_cost(Section& section, const Inputs& inputs) {
  for (const CostFile& report : inputs.costs) {
    if (inputs.costs.size() > 1) section.heading(report.name);
    const std::string job = job_text(report.job);
    section.remark(
        fmt::format("{}Prices are inputs, not measurements. Ranges carry the throughput's 95% interval and "
                    "no other uncertainty.",
                    job.empty() ? "" : "The job is " + job + ". "));
    add_cost_report(section, report, inputs);
  }
}

}  // namespace accelbench::report
