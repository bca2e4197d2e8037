#include <algorithm>
#include <cmath>

#include "analysis/cost/cost_reports.hpp"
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

std::string volume_text(const Volume& volume) {
  return fmt::format("{} {}", human_rate(volume.amount), name_of(volume.unit));
}

std::string job_text(const Study& study) {
  const Subject& subject = study.subject;
  return fmt::format("{}{}{}{}", volume_text(study.volume), subject.label ? ", " + *subject.label : "",
                     subject.seq_len ? fmt::format(", length {}", *subject.seq_len) : "",
                     subject.lora ? ", LoRA" : "");
}

void add_costs(Table& table, const PricedOffer& priced) {
  const Bill& bill = priced.bill;
  table.add({"  Total", with_interval(bill.total(), priced.total_interval(), dollar_text)});
  std::vector<std::string> parts;
  for (const BillItem& item : kBillItems) {
    if (bill.*item.dollars > 0)
      parts.push_back(fmt::format("{} {}", item.name, dollar_text(bill.*item.dollars)));
  }
  if (parts.size() > 1) table.add({"  Of which", join(parts)});
  table.add({"  Wall time", with_interval(bill.wall_hours, priced.wall_hours_interval(), hours_text)});

  std::vector<std::string> unit_costs;
  for (const Unit unit : {Unit::tokens, Unit::samples}) {
    if (const std::optional<double> dollars = priced.cost_per_million(unit))
      unit_costs.push_back(fmt::format("{} a million {}", dollar_text(*dollars), name_of(unit)));
  }
  if (const std::optional<double> rate = priced.tokens_per_sec_per_dollar_hour())
    unit_costs.push_back(human_rate(*rate) + " tokens/s per dollar-hour");
  table.add({"  Unit cost", join(unit_costs)});

  if (const std::optional<SpotRun>& run = bill.spot) {
    table.add({"  Checkpoints",
               fmt::format("every {} min; the best is {}", figure_text(run->interval_hours * kMinutesPerHour),
                           figure_text(run->best_interval_hours * kMinutesPerHour))});
    table.add({"  Preemptions", fmt::format("{} expected: {} saving, {} lost, {} restarting, {} waiting",
                                            figure_text(run->preemptions), hours_text(run->saving_hours),
                                            hours_text(run->lost_hours), hours_text(run->restart_hours),
                                            hours_text(run->waiting_hours))});
  }
  if (const std::optional<Reservation>& held = bill.reservation) {
    table.add({"  Commitment",
               fmt::format("{} over {:g}{}{}", dollar_text(held->commitment), held->terms,
                           held->terms == 1 ? " term; " : " terms; ",
                           held->break_even_use < 1
                               ? fmt::format("reserving pays above {} use", percent(held->break_even_use, 1))
                               : "reserving never pays")});
  }
}

void add_saving(Table& table, const PricedOffer& priced, const std::string& baseline) {
  const Saving& saving = *priced.saving;
  const BreakEven& even = priced.break_even;
  table.add(
      {"  Saving", fmt::format("{}, {} of {}", with_interval(saving.dollars, saving.interval, dollar_text),
                               percent(saving.share, 2), baseline)});
  table.add({"  Break-even volume",
             even.crossing
                 ? fmt::format("cheaper {}{}", even.crossing->is_cheaper_above ? "above " : "below ",
                               volume_text(even.crossing->volume))
                 : "none: the totals do not cross"});
  const char* basis = priced.offer.pricing == PricingKind::owned ? " a device" : " a device-hour";
  table.add(
      {"  Break-even price", even.price ? dollar_text(*even.price) + basis : "none: dearer at any price"});
  table.add({"  Payback", !even.payback_hours        ? "never"
                          : *even.payback_hours == 0 ? "at once"
                                                     : "after " + hours_text(*even.payback_hours)});
}

void add_offer(Table& table, const PricedOffer& priced, const std::string& baseline) {
  const Offer& offer = priced.offer;
  const Unit unit = offer.rate.tokens_per_s ? Unit::tokens : Unit::samples;
  table.add();
  table.add(
      {fmt::format("{}. {}", priced.rank, offer.name),
       fmt::format("{} x {}{}, {}{}", offer.devices, offer.accelerator.empty() ? "device" : offer.accelerator,
                   offer.billed_devices() == offer.devices
                       ? ""
                       : fmt::format(", billed as {}", offer.billed_devices()),
                   name_of(offer.pricing), priced.saving ? "" : "; the baseline")});
  table.add({"  Rate", fmt::format("{} {}/s per accelerator, {}{}", human_rate(*offer.rate.per_s(unit)),
                                   name_of(unit), name_of(offer.rate.source),
                                   offer.rate.is_above_ceiling() ? ", ABOVE THE CEILING" : "")});
  add_costs(table, priced);
  if (priced.saving) add_saving(table, priced, baseline);
}

void add_sensitivity(Table& table, const Decision& decision) {
  for (size_t i = 0; i < std::min(kInputsShown, decision.sensitivity.size()); ++i) {
    const Sensitivity& input = decision.sensitivity[i];
    table.add({i == 0 ? "Most sensitive to" : "",
               fmt::format("{}{}: {} moves the {} by {}{}", input.input,
                           input.offer ? " of " + *input.offer : "", percent(kSensitivityStep, 0),
                           decision.offers.size() > 1 ? "lead" : "total", dollar_text(input.swing),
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

std::string decision_table(const Study& study, const Decision& decision) {
  Table table;
  table.add({"Verdict", decision.reason});
  table.add({"Job", job_text(study)});
  if (const std::optional<Verdict> verdict = study.convergence.verdict)
    table.add({"Convergence", fmt::format("{} ({})", name_of(*verdict), study.convergence.reason)});
  for (const PricedOffer& priced : decision.offers)
    add_offer(table, priced, study.offers[study.baseline].name);
  table.add();
  add_sensitivity(table, decision);
  add_assumptions(table, study.assumed);
  return table.text();
}

}  // namespace accelbench::cost
