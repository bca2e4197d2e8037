// The details of a cost report, for a terminal.
#include <algorithm>

#include "analysis/cost/wording.hpp"
#include "analysis/phrasing.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr size_t kInputsShown = 3;

std::string with_interval(double value, const std::optional<Interval>& interval,
                          std::string (*text)(double)) {
  return text(value) + (interval && interval->low < interval->high
                            ? fmt::format("  ({} to {})", text(interval->low), text(interval->high))
                            : "");
}

void add_serving(Table& table, const ServingCost& serving) {
  std::vector<std::string> parts{
      fmt::format("{} output tokens/s on {}", human_rate(serving.output_tokens_per_sec),
                  counted(serving.devices, "device")),
      serving.precision, serving.load, latency_text(serving.ttft_ms, serving.tpot_ms)};
  std::erase(parts, "");
  table.add({"  Serving point", join(parts)});
  if (const std::optional<Deployment>& held = serving.deployment)
    table.add(
        {"  Always on",
         fmt::format("{} on {}, {} in use", counted(std::llround(held->replicas), "replica"),
                     counted(std::llround(held->billed_devices), "billed device"), percent(held->use, 1))});
}

void add_costs(Table& table, const OfferCost& offer) {
  table.add({"  Total", with_interval(offer.total_cost, offer.total_interval, dollar_text)});
  std::vector<std::string> parts;
  for (const auto& [name, dollars] : kBillItems) {
    if (offer.breakdown.*dollars > 0)
      parts.push_back(fmt::format("{} {}", name, dollar_text(offer.breakdown.*dollars)));
  }
  if (parts.size() > 1) table.add({"  Of which", join(parts)});
  if (offer.wall_hours)
    table.add({offer.year ? "  Wall time of a run" : "  Wall time",
               with_interval(*offer.wall_hours, offer.wall_hours_interval, hours_text)});

  std::vector<std::string> unit_costs;
  if (const auto dollars = offer.cost_per_million_tokens)
    unit_costs.push_back(dollar_text(*dollars) + " a million tokens");
  if (const auto dollars = offer.cost_per_million_samples)
    unit_costs.push_back(dollar_text(*dollars) + " a million samples");
  if (const auto rate = offer.tokens_per_sec_per_dollar_hour)
    unit_costs.push_back(human_rate(*rate) + " tokens/s per dollar-hour");
  if (offer.serving)
    unit_costs.push_back(dollar_text(offer.serving->cost_per_million_output_tokens) +
                         " a million output tokens");
  table.add({"  Unit cost", join(unit_costs)});

  if (const std::optional<SpotRun>& run = offer.spot) {
    table.add(
        {"  Checkpoints", fmt::format("every {} min; the best is {}", figure_text(run->interval_minutes),
                                      figure_text(run->best_interval_minutes))});
    table.add({"  Preemptions", fmt::format("{} expected: {} saving, {} lost, {} restarting, {} waiting",
                                            figure_text(run->preemptions), hours_text(run->saving_hours),
                                            hours_text(run->lost_hours), hours_text(run->restart_hours),
                                            hours_text(run->waiting_hours))});
  }
  if (const std::optional<Reservation>& held = offer.reservation) {
    const std::string pays =
        held->break_even_use < 1 ? "; reserving pays above " + percent(held->break_even_use, 1) + " use" : "";
    table.add({"  Commitment", fmt::format("{} over {}{}", dollar_text(held->commitment),
                                           counted(std::llround(held->terms), "term"), pays)});
  }
}

void add_saving(Table& table, const VersusBaseline& versus, const CostReport& report) {
  table.add({"  Saving", fmt::format("{}, {:.2f}% of {}",
                                     with_interval(versus.savings_usd, versus.savings_interval, dollar_text),
                                     versus.savings_pct, report.baseline)});
  const std::optional<BreakEvenVolume>& volume = versus.break_even_volume;
  if (!report.job.is_year())
    table.add({"  Break-even volume",
               volume ? fmt::format("cheaper {} {} {}", name_of(volume->cheaper),
                                    human_rate(*volume->in(report.job.unit)), name_of(report.job.unit))
                      : "none: the totals do not cross"});
  std::string price = "none: dearer at any price";
  if (versus.break_even_hourly_cost) price = dollar_text(*versus.break_even_hourly_cost) + " a device-hour";
  if (versus.break_even_purchase_cost) price = dollar_text(*versus.break_even_purchase_cost) + " a device";
  table.add({"  Break-even price", price});
  table.add({"  Payback", payback_text(versus)});
}

void add_offer(Table& table, const OfferCost& offer, const CostReport& report) {
  std::string devices =
      fmt::format("{} x {}", offer.devices, offer.accelerator.empty() ? "device" : offer.accelerator);
  if (offer.billed_devices != offer.devices) devices += fmt::format(", billed as {}", *offer.billed_devices);
  table.add();
  table.add({fmt::format("{}. {}", offer.rank, offer.name),
             fmt::format("{}, {}{}", devices, name_of(*offer.pricing),
                         offer.versus_baseline ? "" : "; the baseline")});
  const Unit unit = offer.rate.tokens_per_s ? Unit::tokens : Unit::samples;
  if (report.job.tunes())
    table.add({"  Rate", fmt::format("{} {}/s per accelerator, {}", human_rate(*offer.rate.per_s(unit)),
                                     name_of(unit), speed_source_text(offer))});
  if (offer.serving) add_serving(table, *offer.serving);
  add_costs(table, offer);
  if (offer.versus_baseline) add_saving(table, *offer.versus_baseline, report);
}

void add_sensitivity(Table& table, const CostReport& report) {
  for (size_t i = 0; i < std::min(kInputsShown, report.sensitivity.size()); ++i) {
    const Sensitivity& input = report.sensitivity[i];
    if (input.swing == 0) break;
    table.add({i == 0 ? "Most sensitive to" : "",
               fmt::format("{}{}: {} moves the {} by {}{}", input.input,
                           input.offer ? " of " + *input.offer : "", percent(kSensitivityStep, 0),
                           report.offers.size() > 1 ? "lead" : "total", dollar_text(input.swing),
                           input.changes_cheapest ? ", and can change the cheapest" : "")});
  }
}

/// A line for each object of the config.
void add_assumptions(Table& table, const std::vector<Assumption>& assumed) {
  std::vector<std::string> lines;
  std::string last_owner;
  for (const auto& [key, value] : assumed) {
    const size_t name_start = key.rfind('.') + 1;
    const std::string owner = key.substr(0, name_start);
    const std::string text = value.is_string() ? value.get<std::string>() : brief(value);
    if (lines.empty() || owner != last_owner) {
      lines.push_back(fmt::format("{} = {}", key, text));
    } else {
      lines.back() += fmt::format(", {} = {}", key.substr(name_start), text);
    }
    last_owner = owner;
  }
  for (size_t i = 0; i < lines.size(); ++i) table.add({i == 0 ? "Assumed" : "", lines[i]});
}

}  // namespace

std::string cost_report_details(const CostReport& report) {
  Table table;
  for (const OfferCost* offer : report.ranking()) add_offer(table, *offer, report);
  table.add();
  add_sensitivity(table, report);
  add_assumptions(table, report.assumed);
  return table.text();
}

}  // namespace accelbench::cost
