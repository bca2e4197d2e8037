// Where an offer and the baseline cost the same.
#include <algorithm>
#include <cmath>

#include "analysis/cost/pricing.hpp"

namespace accelbench::cost {
namespace {

// Reserved terms make totals jump, so they can cross many times: volumes are scanned, not solved for.
constexpr double kScanRatio = 1.002;
constexpr int kScanStepsEachWay = 10'400;
constexpr double kRoundingError = 1e-12;

struct Crossing {
  double factor;  ///< of the work
  Side cheaper;
};

struct Scan {
  bool starts_cheaper = false;
  std::vector<Crossing> crossings;
};

Demand scaled(const Demand& demand, double factor) {
  return demand.with_tuning_times(factor).with_serving_times(factor);
}

Scan scan_volumes(const Offer& offer, const Offer& baseline, const Demand& demand) {
  const auto relative_saving = [&](double factor) {
    return 1 - bill_for(offer, scaled(demand, factor)).total() /
                   bill_for(baseline, scaled(demand, factor)).total();
  };
  Scan scan;
  double last_factor = 0;
  bool was_cheaper = false;
  for (int step = -kScanStepsEachWay; step <= kScanStepsEachWay; ++step) {
    const double factor = std::pow(kScanRatio, step);
    const double saving = relative_saving(factor);
    if (std::isnan(saving) || std::abs(saving) < kRoundingError) continue;
    const bool is_cheaper = saving > 0;
    if (last_factor == 0) {
      scan.starts_cheaper = is_cheaper;
    } else if (is_cheaper != was_cheaper) {
      const auto is_as_before = [&](double between) { return (relative_saving(between) > 0) == was_cheaper; };
      scan.crossings.push_back(
          {boundary(last_factor, factor, is_as_before), is_cheaper ? Side::above : Side::below});
    }
    last_factor = factor;
    was_cheaper = is_cheaper;
  }
  return scan;
}

std::optional<double> break_even_price(Offer offer, const Demand& demand, double target) {
  double& price = offer.pricing == PricingKind::owned ? offer.terms.purchase_cost : offer.terms.hourly_cost;
  double too_high = price;
  const auto is_within_target = [&](double trial) {
    price = trial;
    return bill_for(offer, demand).total() <= target;
  };
  if (!is_within_target(0)) return std::nullopt;
  while (std::isfinite(too_high) && is_within_target(too_high)) too_high *= 2;
  return boundary(0, too_high, is_within_target);
}

/// An owned offer as its buyer's cash sees it: the whole purchase first, and no depreciation.
Offer paid_up_front(Offer offer) {
  offer.terms.migration_cost += offer.terms.purchase_cost * static_cast<double>(offer.billed_devices());
  offer.terms.purchase_cost = 0;
  return offer;
}

std::optional<double> payback_hours(const Offer& offer, const Demand& demand, const Scan& scan,
                                    bool saves_on_job) {
  if (scan.starts_cheaper) return saves_on_job ? std::optional(0.0) : std::nullopt;
  if (scan.crossings.empty()) return std::nullopt;
  const Bill bill = bill_for(offer, scaled(demand, scan.crossings.front().factor));
  const double life_hours = offer.terms.depreciation_years * kHoursPerYear * (1 - offer.terms.idle_share);
  if (offer.pricing == PricingKind::owned && bill.billed_hours > life_hours) return std::nullopt;
  return bill.wall_hours;
}

std::optional<double> payback_months(const Offer& offer, const YearBill& own, const YearBill& baseline,
                                     bool saves_in_year) {
  const double outlay = own.up_front - baseline.up_front;
  const double monthly_saving = baseline.monthly - own.monthly;
  if (outlay <= 0) return saves_in_year ? std::optional(0.0) : std::nullopt;
  if (monthly_saving <= kRoundingError * baseline.monthly) return std::nullopt;
  const double months = outlay / monthly_saving;
  if (offer.pricing == PricingKind::owned && months > offer.terms.depreciation_years * kMonthsPerYear)
    return std::nullopt;
  return months;
}

}  // namespace

void add_break_even(const Offer& offer, const Offer& baseline, const Demand& demand, VersusBaseline& versus) {
  const bool is_owned = offer.pricing == PricingKind::owned;
  const bool saves = versus.savings_usd > 0;
  const Bill target = bill_for(baseline, demand);
  (is_owned ? versus.break_even_purchase_cost : versus.break_even_hourly_cost) =
      break_even_price(offer, demand, target.total());
  if (demand.is_year) {
    versus.payback_months = payback_months(offer, *bill_for(offer, demand).year, *target.year, saves);
    return;
  }

  const Scan scan = scan_volumes(offer, baseline, demand);
  const auto nearest = std::ranges::min_element(
      scan.crossings, {}, [](const Crossing& crossing) { return std::abs(std::log(crossing.factor)); });
  if (nearest != scan.crossings.end()) {
    const Demand even = scaled(demand, nearest->factor);
    versus.break_even_volume = {
        demand.tunes() ? offer.rate.size_of(even.run) : Size{.tokens = even.output_tokens}, nearest->cheaper};
  }
  versus.payback_hours = payback_hours(
      offer, demand, is_owned ? scan_volumes(paid_up_front(offer), baseline, demand) : scan, saves);
}

}  // namespace accelbench::cost
