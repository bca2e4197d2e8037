#include "analysis/cost/bill.hpp"

#include <algorithm>
#include <cmath>

namespace accelbench::cost {
namespace {

void charge_reserved(const Offer& offer, Bill& bill) {
  const Terms& terms = offer.terms;
  const double term_hours = terms.term_months * kHoursPerMonth;
  const double at_list_price = term_hours * static_cast<double>(offer.billed_devices()) * terms.hourly_cost;
  const double per_term = std::max(at_list_price * (1 - terms.discount), terms.minimum_spend);
  const double terms_used = bill.billed_hours / term_hours;
  // The allowance keeps a job of exactly one term from starting a second by rounding.
  const double terms_started = std::ceil(terms_used * (1 - 1e-12));
  bill.reservation = {terms_started, terms_started * per_term, per_term / at_list_price};
  // However idle the rest of a term is, a job cannot bear more than all of it.
  const double terms_borne =
      offer.shares_term ? std::min(terms_used / (1 - terms.idle_share), terms_started) : terms_started;
  bill.accelerators = terms_borne * per_term;
}

void charge_owned(const Offer& offer, Bill& bill) {
  const Terms& terms = offer.terms;
  const double per_device_year =
      terms.purchase_cost * (1 - terms.resale_share) / terms.depreciation_years + terms.upkeep_per_year;
  const double years = bill.billed_hours / (kHoursPerYear * (1 - terms.idle_share));
  bill.accelerators = years * static_cast<double>(offer.billed_devices()) * per_device_year;
  const double kilowatts = static_cast<double>(offer.devices) * terms.watts / 1000 * terms.pue;
  bill.power = bill.billed_hours * kilowatts * terms.cost_per_kwh;
}

void charge_extras(const Terms& terms, Bill& bill) {
  bill.migration = terms.migration_cost;
  bill.validation = terms.validation_cost;
  bill.engineering = terms.engineer_hours * terms.engineer_hourly_cost;
  bill.storage = terms.storage_gb * terms.storage_cost_per_gb_month * bill.wall_hours / kHoursPerMonth;
  bill.egress = terms.egress_gb * terms.egress_cost_per_gb;
  bill.interconnect = terms.interconnect_hourly_cost * bill.billed_hours;
  bill.queue = terms.queue_wait_hours * terms.queue_hourly_cost;
  bill.contingency = terms.contingency * bill.total();
}

}  // namespace

double Breakdown::total() const {
  double sum = 0;
  for (const BillItem& item : kBillItems) sum += this->*item.dollars;
  return sum;
}

Bill bill_for(const Offer& offer, const Volume& volume, double speed) {
  const double per_s =
      *offer.rate.per_s(volume.unit) * speed * offer.scaling_efficiency * static_cast<double>(offer.devices);
  Bill bill;
  bill.billed_hours = volume.amount / per_s / kSecondsPerHour;
  if (offer.pricing == PricingKind::spot) {
    bill.spot = expected_spot_run(offer.terms, bill.billed_hours);
    bill.billed_hours += bill.spot->saving_hours + bill.spot->lost_hours + bill.spot->restart_hours;
  }
  bill.wall_hours =
      bill.billed_hours + offer.terms.queue_wait_hours + (bill.spot ? bill.spot->waiting_hours : 0);

  if (offer.pricing == PricingKind::reserved) {
    charge_reserved(offer, bill);
  } else if (offer.pricing == PricingKind::owned) {
    charge_owned(offer, bill);
  } else {
    bill.accelerators =
        bill.billed_hours * offer.terms.hourly_cost * static_cast<double>(offer.billed_devices());
  }
  charge_extras(offer.terms, bill);
  return bill;
}

}  // namespace accelbench::cost
