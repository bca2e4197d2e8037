// What a year of tuning runs and serving costs on one offer.
#include <algorithm>

#include "analysis/cost/bill.hpp"

namespace accelbench::cost {
namespace {

/// Tuning takes the offer's devices, and so does serving that is not always on.
struct Usage {
  double tuning_hours = 0;
  double serving_hours = 0;
  double always_on_devices = 0;

  double hours() const { return tuning_hours + serving_hours; }
  /// Serving's part of `dollars`, which pay alike for those that are always on and for `other_devices`.
  double serving_part(double dollars, double other_devices) const {
    const double serving = always_on_devices + (hours() > 0 ? other_devices * serving_hours / hours() : 0);
    return dollars * serving / (always_on_devices + other_devices);
  }
};

/// How many times the offer's devices must be held for a year.
double clusters_held(const Offer& offer, const Usage& usage, double runs, double run_hours) {
  const double all_year = rounded_up(usage.hours() / kHoursPerYear);
  if (offer.pricing != PricingKind::reserved || usage.serving_hours > 0) return all_year;
  // Rare runs each take their own terms.
  const double term_hours = offer.terms.term_months * kHoursPerMonth;
  return std::min(all_year,
                  std::ceil(runs) * rounded_up(run_hours / term_hours) * term_hours / kHoursPerYear);
}

/// The year's price of reserving so many devices.
double reserve(const Terms& terms, double devices, Bill& bill) {
  const double at_list_price = devices * kHoursPerYear * terms.hourly_cost;
  const double terms_a_year = kMonthsPerYear / terms.term_months;
  const double dollars = std::max(at_list_price * (1 - terms.discount), terms.minimum_spend * terms_a_year);
  const double started = rounded_up(terms_a_year);
  bill.reservation = {started, dollars / terms_a_year * started, dollars / at_list_price};
  return dollars;
}

}  // namespace

void charge_year(const Offer& offer, const Demand& demand, double serving_speed, Bill& bill) {
  const Terms& terms = offer.terms;
  Usage usage{.tuning_hours = demand.runs * bill.billed_hours};
  if (demand.is_always_on) {
    bill.deployment = deployment_for(offer, demand, serving_speed);
    usage.always_on_devices = bill.deployment->billed_devices * bill.deployment->billed_share;
  } else if (demand.serves()) {
    usage.serving_hours = serving_hours(offer, demand.output_tokens, serving_speed);
  }

  // Devices are counted for a whole year: those that are busy, held, and borne by this work.
  const auto billed = static_cast<double>(offer.billed_devices());
  const double busy = billed * usage.hours() / kHoursPerYear;
  const bool is_owned = offer.pricing == PricingKind::owned;
  const bool is_reserved = offer.pricing == PricingKind::reserved;
  const double held =
      is_owned || is_reserved ? billed * clusters_held(offer, usage, demand.runs, bill.billed_hours) : busy;
  const double borne = offer.shares_term ? std::min(busy / (1 - terms.idle_share), held) : held;
  const double paid = usage.always_on_devices + borne;
  double depreciation = 0;
  const double powered = busy * static_cast<double>(offer.devices) / billed;
  if (is_owned) {
    depreciation = paid * yearly_depreciation(terms);
    bill.accelerators = depreciation + paid * terms.upkeep_per_year;
    bill.power = (usage.always_on_devices + powered) * kHoursPerYear * hourly_power_cost(terms);
  } else if (is_reserved) {
    bill.accelerators =
        reserve(terms, usage.always_on_devices + held, bill) * paid / (usage.always_on_devices + held);
  } else {
    bill.accelerators = paid * kHoursPerYear * terms.hourly_cost;
  }
  const double running_hours = demand.tunes() || !demand.is_always_on ? usage.hours() : kHoursPerYear;
  charge_extras(terms, demand.runs, running_hours, kHoursPerYear, bill);

  const double margin = 1 + terms.contingency;
  YearBill& year = bill.year.emplace();
  year.tuning_devices = billed * rounded_up(usage.tuning_hours / kHoursPerYear);
  year.one_off = (bill.migration + bill.validation + bill.engineering) * margin;
  const double recurring = bill.total() - year.one_off;
  year.serving =
      !demand.tunes()
          ? recurring
          : (usage.serving_part(bill.accelerators, borne) + usage.serving_part(bill.power, powered)) * margin;
  year.tuning = std::max(recurring - year.serving, 0.0);
  year.up_front = year.one_off + paid * terms.purchase_cost * margin;
  year.monthly = std::max(recurring - depreciation * margin, 0.0) / kMonthsPerYear;
}

}  // namespace accelbench::cost
