// A cost report for a terminal.
#include <algorithm>

#include "analysis/cost/cost_report.hpp"
#include "analysis/phrasing.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr size_t kInputsShown = 3;

std::string hours_text(double hours) { return figure_text(hours) + " h"; }

std::string with_interval(double value, const std::optional<Interval>& interval,
                          std::string (*text)(double)) {
  return text(value) +
         (interval ? fmt::format("  ({} to {})", text(interval->low), text(interval->high)) : "");
}

std::string size_text(const Size& size, Unit unit) {
  return fmt::format("{} {}", human_rate(*size.in(unit)), name_of(unit));
}

std::string job_text(const PricedJob& job) {
  std::vector<std::string> parts{size_text(job, job.unit)};
  if (!job.model.empty()) parts.push_back(job.model);
  if (job.seq_len) parts.push_back(fmt::format("length {}", *job.seq_len));
  if (job.lora) parts.emplace_back("LoRA");
  return join(parts);
}

void add_costs(Table& table, const OfferCost& offer) {
  table.add({"  Total", with_interval(offer.total_cost, offer.total_interval, dollar_text)});
  std::vector<std::string> parts;
  for (const auto& [name, dollars] : kBillItems) {
    if (offer.breakdown.*dollars > 0)
      parts.push_back(fmt::format("{} {}", name, dollar_text(offer.breakdown.*dollars)));
  }
  if (parts.size() > 1) table.add({"  Of which", join(parts)});
  table.add({"  Wall time", with_interval(*offer.wall_hours, offer.wall_hours_interval, hours_text)});

  std::vector<std::string> unit_costs;
  if (const auto dollars = offer.cost_per_million_tokens)
    unit_costs.push_back(dollar_text(*dollars) + " a million tokens");
  if (const auto dollars = offer.cost_per_million_samples)
    unit_costs.push_back(dollar_text(*dollars) + " a million samples");
  if (const auto rate = offer.tokens_per_sec_per_dollar_hour)
    unit_costs.push_back(human_rate(*rate) + " tokens/s per dollar-hour");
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
        held->break_even_use < 1 ? "pays above " + percent(held->break_even_use, 1) + " use" : "never pays";
    table.add({"  Commitment", fmt::format("{} over {:g} {}; reserving {}", dollar_text(held->commitment),
                                           held->terms, held->terms == 1 ? "term" : "terms", pays)});
  }
}

void add_saving(Table& table, const VersusBaseline& versus, const CostReport& report) {
  table.add({"  Saving", fmt::format("{}, {:.2f}% of {}",
                                     with_interval(versus.savings_usd, versus.savings_interval, dollar_text),
                                     versus.savings_pct, report.baseline)});
  const std::optional<BreakEvenVolume>& volume = versus.break_even_volume;
  table.add({"  Break-even volume", volume ? fmt::format("cheaper {} {}", name_of(volume->cheaper),
                                                         size_text(*volume, report.job.unit))
                                           : "none: the totals do not cross"});
  std::string price = "none: dearer at any price";
  if (versus.break_even_hourly_cost) price = dollar_text(*versus.break_even_hourly_cost) + " a device-hour";
  if (versus.break_even_purchase_cost) price = dollar_text(*versus.break_even_purchase_cost) + " a device";
  table.add({"  Break-even price", price});
  const std::optional<double>& hours = versus.payback_hours;
  table.add({"  Payback", !hours ? "never" : *hours == 0 ? "at once" : "after " + hours_text(*hours)});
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
  table.add({"  Rate", fmt::format("{} {}/s per accelerator, {}{}", human_rate(*offer.rate.per_s(unit)),
                                   name_of(unit), name_of(offer.rate.source),
                                   offer.rate.is_above_ceiling() ? ", ABOVE THE CEILING" : "")});
  add_costs(table, offer);
  if (offer.versus_baseline) add_saving(table, *offer.versus_baseline, report);
}

void add_sensitivity(Table& table, const CostReport& report) {
  for (size_t i = 0; i < std::min(kInputsShown, report.sensitivity.size()); ++i) {
    const Sensitivity& input = report.sensitivity[i];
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

std::string cost_report_table(const CostReport& report) {
  Table table;
  table.add({"Verdict", report.reason});
  table.add({"Job", job_text(report.job)});
  if (report.convergence.scores) table.add({"Task scores", name_of(*report.convergence.scores)});
  if (const std::optional<Verdict> verdict = report.convergence.verdict)
    table.add({"Convergence", fmt::format("{} ({})", name_of(*verdict), report.convergence.reason)});
  for (const OfferCost& offer : report.offers) add_offer(table, offer, report);
  table.add();
  add_sensitivity(table, report);
  add_assumptions(table, report.assumed);
  return table.text();
}

}  // namespace accelbench::cost
