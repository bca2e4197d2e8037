// The devices and hours that serving takes.
#include "analysis/cost/bill.hpp"

namespace accelbench::cost {
namespace {

/// The fewest whole nodes that hold a replica, and as many replicas as fit there.
struct Packing {
  double billed_devices;
  double replicas;
};

Packing packing_of(const Offer& offer) {
  const int64_t replica = offer.serving->point.devices;
  const int64_t billed = offer.in_whole_nodes(replica);
  const int64_t replicas = billed / replica;
  return {static_cast<double>(billed), static_cast<double>(replicas)};
}

/// Of one replica in a billed hour. With restarts of R that preemptions also strike, a spot machine is up for
/// e^(-rate R) of its time.
double hourly_output(const Offer& offer, double speed) {
  const Terms& terms = offer.terms;
  return *offer.serving->point.output_tokens_per_sec * speed * kSecondsPerHour *
         std::exp(-terms.preemptions_per_hour * terms.restart_hours());
}

double device_hours(const Offer& offer, double output_tokens, double speed) {
  const Packing packing = packing_of(offer);
  return output_tokens / (hourly_output(offer, speed) * packing.replicas) * packing.billed_devices;
}

}  // namespace

double serving_hours(const Offer& offer, double output_tokens, double speed) {
  return device_hours(offer, output_tokens, speed) / static_cast<double>(offer.billed_devices());
}

Deployment deployment_for(const Offer& offer, const Demand& demand, double speed) {
  const Packing packing = packing_of(offer);
  const Terms& terms = offer.terms;
  const double billed_share =
      1 / (1 + terms.preemptions_per_hour * terms.reacquire_minutes / kMinutesPerHour);
  const double busy_replicas =
      demand.output_tokens / (hourly_output(offer, speed) * kHoursPerYear * billed_share);
  const double replicas = rounded_up(busy_replicas * demand.peak_to_mean);
  return {replicas, std::ceil(replicas / packing.replicas) * packing.billed_devices, busy_replicas / replicas,
          billed_share};
}

double cost_per_million_output_tokens(const Offer& offer) {
  const Terms& terms = offer.terms;
  const double hourly_cost =
      offer.pricing == PricingKind::owned
          ? (yearly_depreciation(terms) + terms.upkeep_per_year) / kHoursPerYear + hourly_power_cost(terms)
          : terms.hourly_cost * (1 - terms.discount);
  return hourly_cost * device_hours(offer, 1e6, 1);
}

}  // namespace accelbench::cost
