// What the job would cost on each offer, as `cost` worked it out.
#include <ranges>
#include <set>

#include "analysis/cost/wording.hpp"
#include "analysis/report/decision.hpp"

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

Grid totals_grid(const CostFile& report) {
  Grid grid{.columns = {{"Offer"}, {total_heading(report)}},
            .legend = {kCostParts.begin(), kCostParts.end()}};
  for (const cost::OfferCost* ranked : report.ranking()) {
    const cost::OfferCost& offer = *ranked;
    Cell total = figure_cell(offer.total_cost, offer.total_interval, round_dollar_text);
    if (offer.total_interval && offer.total_interval->low == offer.total_interval->high) total.note.clear();
    total.bar = parts_of(offer.breakdown);
    total.whisker = offer.total_interval;
    grid.rows.push_back({{offer.name, terms_text(offer)}, total});
    grid.set("Price of a device", {price_text(offer)});
    if (!report.job.tunes()) continue;
    const Tone tone = offer.rate.source == cost::RateSource::measured ? Tone::neutral : Tone::caution;
    grid.set("Speed is", {speed_source_text(offer), "", tone});
    grid.set(offer.year ? "Time of a run" : "Wall time", {if_known(offer.wall_hours, cost::hours_text)});
    if (offer.cost_per_million_tokens) {
      grid.set(offer.serving ? "Per million tokens tuned" : "Per million tokens",
               {round_dollar_text(*offer.cost_per_million_tokens)});
    } else {
      grid.set("Per million samples", {if_known(offer.cost_per_million_samples, round_dollar_text)});
    }
  }
  return grid;
}

Grid year_grid(const CostFile& report) {
  Grid grid{{{"Offer"}, {"Tuning"}, {"Serving"}, {"One-off"}, {"Cash up front"}, {"Cash each month"}}};
  const auto dollars = [](double value) { return Cell{value > 0 ? round_dollar_text(value) : ""}; };
  for (const cost::OfferCost* offer : report.ranking()) {
    if (const std::optional<cost::YearBill>& year = offer->year)
      grid.rows.push_back({{offer->name},
                           dollars(year->tuning),
                           dollars(year->serving),
                           dollars(year->one_off),
                           dollars(year->up_front > year->one_off ? year->up_front : 0),
                           dollars(year->monthly)});
  }
  return grid;
}

Grid serving_cost_grid(const CostFile& report) {
  Grid grid{{{"Offer"},
             {"Per million output tokens"},
             {"Output tokens/s per device"},
             text_column("Point"),
             text_column("Latency"),
             text_column("Always on")}};
  for (const cost::OfferCost* offer : report.ranking()) {
    if (!offer->serving) continue;
    const cost::ServingCost& serving = *offer->serving;
    grid.rows.push_back({{offer->name},
                         {dollar_text(serving.cost_per_million_output_tokens)},
                         {human_rate(serving.output_tokens_per_sec /
                                     static_cast<double>(std::max<int64_t>(serving.devices, 1)))},
                         {join_filled({counted(serving.devices, "device"), serving.precision}), serving.load},
                         {cost::latency_text(serving.ttft_ms, serving.tpot_ms)}});
    if (const std::optional<cost::Deployment>& held = serving.deployment)
      grid.set("Always on", {deployed_text(*held), share_text(held->use) + " in use"});
  }
  for (const cost::ExcludedOffer& offer : report.excluded)
    grid.rows.push_back({{offer.name}, {}, {}, {"misses the limit", "", Tone::caution}, {offer.reason}});
  return grid;
}

/// Empty if only one part is charged, since it would repeat the totals.
Grid breakdown_grid(const CostFile& report) {
  Grid grid{.columns = {Column{"Offer"}}};
  std::set<size_t> charged;
  for (const cost::OfferCost* offer : report.ranking()) {
    grid.rows.push_back({{offer->name}});
    const std::vector<double> parts = parts_of(offer->breakdown);
    for (size_t i = 0; i < parts.size(); ++i) {
      grid.set(kCostParts.at(i), {parts[i] > 0 ? round_dollar_text(parts[i]) : ""});
      if (parts[i] > 0) charged.insert(i);
    }
  }
  return charged.size() < 2 ? Grid() : grid;
}

Grid break_even_grid(const CostFile& report) {
  Grid grid{{{"Offer"}, {"Saving"}}};
  for (const cost::OfferCost* offer : report.ranking()) {
    if (!offer->versus_baseline) continue;
    const cost::VersusBaseline& versus = *offer->versus_baseline;
    const cost::BreakEvenVolume volume = versus.break_even_volume.value_or(cost::BreakEvenVolume());
    const std::optional<double>& hourly = versus.break_even_hourly_cost;
    grid.rows.push_back(
        {{offer->name}, figure_cell(versus.savings_usd, versus.savings_interval, round_dollar_text)});
    grid.set("Cheaper for jobs", {after(fmt::format("{} ", name_of(volume.cheaper)), size_text(volume))});
    grid.set("Break-even price",
             {if_known(hourly ? hourly : versus.break_even_purchase_cost, round_dollar_text),
              hourly ? "a device-hour" : "a device"});
    grid.set("Pays back", {payback_text(versus)});
  }
  return grid;
}

Grid sensitivity_grid(const CostFile& report) {
  Grid grid{{{"Input"},
             {report.offers.size() > 1 ? "A 10% change moves the cheapest offer's lead by"
                                       : "A 10% change moves the total by"},
             text_column("Another offer wins if")}};
  for (const cost::Sensitivity& input : report.sensitivity | std::views::take(kMostSensitivities)) {
    if (input.swing == 0) break;
    grid.rows.push_back(
        {{capitalised(input_text(input))},
         bar_cell(input.swing, round_dollar_text),
         {input.flips_at || input.changes_cheapest ? "it" + flip_text(input).substr(input_text(input).size())
                                                   : ""}});
  }
  return grid;
}

/// Each default that is not zero once, with the offers that took it. A key is such as "offers[1].devices".
Grid defaults_grid(const CostFile& report) {
  constexpr std::string_view kOffer = "offers[";
  std::vector<std::string> names(report.offers.size());
  std::ranges::transform(report.offers, names.begin(), &cost::OfferCost::name);
  for (const cost::ExcludedOffer& offer : report.excluded)
    names.insert(names.begin() + std::min(offer.index, std::ssize(names)), offer.name);
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> takers;
  for (const auto& [key, value] : report.assumed) {
    const std::string name = key.substr(key.rfind('.') + 1);
    if (value == 0 || name == "kind" || name == "baseline" || (value == 1 && name == "num_epochs")) continue;
    const int64_t index =
        key.starts_with(kOffer)
            ? parse_integer(key.substr(kOffer.size(), key.find("].") - kOffer.size())).value_or(-1)
            : -1;
    const std::string text = value == true                      ? "yes"
                             : value == false                   ? "no"
                             : value.is_number() && value > 1e4 ? cost::amount_text(value.get<double>())
                                                                : plain_text(value);
    takers[{capitalised(cost::input_words(name)), text}].push_back(
        index >= 0 && index < std::ssize(names) ? names[index] : "");
  }
  Grid grid = text_grid({"Input", "Taken as", "For"});
  for (const auto& [assumed, offers] : takers)
    grid.rows.push_back(
        {{assumed.first},
         {assumed.second},
         {offers.size() > 1 && offers.size() == names.size() ? "every offer" : join_filled(offers)}});
  return grid;
}

void add_cost_report(Section& section, const CostFile& report, const Inputs& inputs) {
  if (inputs.withholds_advice() && report.verdict != cost::Advice::withheld) {
    section.callout(
        inputs.learning(), "No recommendation",
        inputs.convergence_fails()
            ? "the runs do not learn the same, so these are not prices for the same result"
            : "the runs were not shown to learn the same, so these may not be prices for the same result");
  }
  section.table(totals_grid(report));
  section.table(year_grid(report), "The year");
  section.table(serving_cost_grid(report), report.job.serving && report.job.serving->limit.is_set()
                                               ? "Serving, at the best point that meets the limit"
                                               : "Serving, at the best point");
  for (const std::string& warning : report.warnings) section.warning(warning);
  section.table(breakdown_grid(report), "Cost breakdown");
  section.table(break_even_grid(report), "Break-even against " + report.baseline);
  std::vector<std::string> uses;
  for (const cost::OfferCost* offer : report.ranking()) {
    if (offer->reservation && offer->reservation->break_even_use < 1)
      uses.push_back(
          fmt::format("{} of the term for {}", share_text(offer->reservation->break_even_use), offer->name));
  }
  if (!uses.empty()) section.remark("Reserving pays if the devices are in use for over " + join(uses) + ".");
  section.table(sensitivity_grid(report), "Sensitivity");
  section.table(defaults_grid(report), "Defaults that were assumed");
}

}  // namespace

void fill_cost(Section& section, const Inputs& inputs) {
  for (const CostFile& report : inputs.costs) {
    if (inputs.costs.size() > 1) section.heading(report.name);
    // The page opens with the first.
    if (&report != &inputs.costs.front() && !inputs.withholds_advice())
      section.callout(report.verdict == cost::Advice::recommended ? Tone::neutral : Tone::caution, "Finding",
                      report.reason);
    const std::string job = job_text(report.job);
    section.remark(fmt::format(
        "{}Prices are inputs, not measurements, and a cost that was not entered counts as zero. Ranges carry "
        "the noise of the measured speeds and no other uncertainty.",
        job.empty() ? "" : "The work is " + job + ". "));
    add_cost_report(section, report, inputs);
  }
}

}  // namespace accelbench::report
