#include "analysis/cost/bill.hpp"

#include <algorithm>

namespace accelbench::cost {
namespace {

void charge_reserved(const Offer& offer, Bill& bill) {
  const Terms& terms = offer.terms;
  const double term_hours = terms.term_months * kHoursPerMonth;
  const double at_list_price = term_hours * static_cast<double>(offer.billed_devices()) * terms.hourly_cost;
  const double per_term = std::max(at_list_price * (1 - terms.discount), terms.minimum_spend);
  const double terms_used = bill.billed_hours / term_hours;
  const double terms_started = rounded_up(terms_used);
  bill.reservation = {terms_started, terms_started * per_term, per_term / at_list_price};
  // However idle the rest of a term is, a job cannot bear more than all of it.
  const double terms_borne =
      offer.shares_term ? std::min(terms_used / (1 - terms.idle_share), terms_started) : terms_started;
  bill.accelerators = terms_borne * per_term;
}

void charge_owned(const Offer& offer, Bill& bill) {
  const Terms& terms = offer.terms;
  const double per_device_year = yearly_depreciation(terms) + terms.upkeep_per_year;
  const double years = bill.billed_hours / (kHoursPerYear * (1 - terms.idle_share));
  bill.accelerators = years * static_cast<double>(offer.billed_devices()) * per_device_year;
  bill.power = bill.billed_hours * static_cast<double>(offer.devices) * hourly_power_cost(terms);
}

}  // namespace

double yearly_depreciation(const Terms& terms) {
  return terms.purchase_cost * (1 - terms.resale_share) / terms.depreciation_years;
}

double hourly_power_cost(const Terms& terms) { return terms.watts / 1000 * terms.pue * terms.cost_per_kwh; }

void charge_extras(const Terms& terms, double runs, double running_hours, double stored_hours, Bill& bill) {
  bill.migration = terms.migration_cost;
  bill.validation = terms.validation_cost;
  bill.engineering = terms.engineer_hours * terms.engineer_hourly_cost;
  bill.storage = terms.storage_gb * terms.storage_cost_per_gb_month * stored_hours / kHoursPerMonth;
  bill.egress = runs * terms.egress_gb * terms.egress_cost_per_gb;
  bill.interconnect = terms.interconnect_hourly_cost * running_hours;
  bill.queue = runs * terms.queue_wait_hours * terms.queue_hourly_cost;
  bill.contingency = terms.contingency * bill.total();
}

double Breakdown::total() const {
  double sum = 0;
  for (const BillItem& item : kBillItems) sum += this->*item.dollars;
  return sum;
}

Bill bill_for(const Offer& offer, const Demand& demand, const Speeds& speeds) {
  Bill bill;
  if (demand.tunes()) {
    const double per_s = *offer.rate.per_s(demand.run.unit) * speeds.tuning * offer.scaling_efficiency *
                         static_cast<double>(offer.devices);
    bill.billed_hours = demand.run.amount / per_s / kSecondsPerHour;
    if (offer.pricing == PricingKind::spot) {
      bill.spot = expected_spot_run(offer.terms, bill.billed_hours);
      bill.billed_hours += bill.spot->saving_hours + bill.spot->lost_hours + bill.spot->restart_hours;
    }
  } else if (!demand.is_year) {
    bill.billed_hours = serving_hours(offer, demand.output_tokens, speeds.serving);
  }
  bill.wall_hours =
      bill.billed_hours + offer.terms.queue_wait_hours + (bill.spot ? bill.spot->waiting_hours : 0);

  if (demand.is_year) {
    charge_year(offer, demand, speeds.serving, bill);
    return bill;
  }
  if (offer.pricing == PricingKind::reserved) {
    charge_reserved(offer, bill);
  } else if (offer.pricing == PricingKind::owned) {
    charge_owned(offer, bill);
  } else {
    bill.accelerators =
        bill.billed_hours * offer.terms.hourly_cost * static_cast<double>(offer.billed_devices());
  }
  charge_extras(offer.terms, 1, bill.billed_hours, bill.wall_hours, bill);
  return bill;
}

}  // namespace accelbench::cost
