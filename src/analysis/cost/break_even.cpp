// Where an offer and the baseline cost the same.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/cost/pricing.hpp"

namespace accelbench::cost {
namespace {

// Reserved terms make totals jump, so they can cross many times: volumes are scanned, not solved for.
constexpr double kScanRatio = 1.002;
constexpr int kScanStepsEachWay = 10'400;
constexpr double kRoundingError = 1e-12;

/// The point between `low`, where `holds` is true, and `high`, where it is false.
double boundary(double low, double high, const auto& holds) {
  for (int halving = 0; halving < 100; ++halving) {
    const double middle = std::midpoint(low, high);
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

struct Crossing {
  Volume volume;
  Side cheaper;
};

struct Scan {
  bool starts_cheaper = false;
  std::vector<Crossing> crossings;
};

Scan scan_volumes(const Offer& offer, const Offer& baseline, const Volume& volume) {
  const auto relative_saving = [&](double factor) {
    return 1 -
           bill_for(offer, volume.times(factor)).total() / bill_for(baseline, volume.times(factor)).total();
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
      scan.crossings.push_back({volume.times(boundary(last_factor, factor, is_as_before)),
                                is_cheaper ? Side::above : Side::below});
    }
    last_factor = factor;
    was_cheaper = is_cheaper;
  }
  return scan;
}

std::optional<double> break_even_price(Offer offer, const Volume& volume, double target) {
  double& price = offer.pricing == PricingKind::owned ? offer.terms.purchase_cost : offer.terms.hourly_cost;
  double too_high = price;
  const auto is_within_target = [&](double trial) {
    price = trial;
    return bill_for(offer, volume).total() <= target;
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

std::optional<double> payback_hours(const Offer& offer, const Scan& scan, bool saves_on_job) {
  if (scan.starts_cheaper) return saves_on_job ? std::optional(0.0) : std::nullopt;
  if (scan.crossings.empty()) return std::nullopt;
  const Bill bill = bill_for(offer, scan.crossings.front().volume);
  const double life_hours = offer.terms.depreciation_years * kHoursPerYear * (1 - offer.terms.idle_share);
  if (offer.pricing == PricingKind::owned && bill.billed_hours > life_hours) return std::nullopt;
  return bill.wall_hours;
}

}  // namespace

void add_break_even(const Offer& offer, const Offer& baseline, const Volume& volume, VersusBaseline& versus) {
  const bool is_owned = offer.pricing == PricingKind::owned;
  (is_owned ? versus.break_even_purchase_cost : versus.break_even_hourly_cost) =
      break_even_price(offer, volume, bill_for(baseline, volume).total());

  const Scan scan = scan_volumes(offer, baseline, volume);
  const auto nearest = std::ranges::min_element(scan.crossings, {}, [&](const Crossing& crossing) {
    return std::abs(std::log(crossing.volume.amount / volume.amount));
  });
  if (nearest != scan.crossings.end())
    versus.break_even_volume = {nearest->volume.at(offer.rate), nearest->cheaper};
  versus.payback_hours = payback_hours(
      offer, is_owned ? scan_volumes(paid_up_front(offer), baseline, volume) : scan, versus.savings_usd > 0);
}

}  // namespace accelbench::cost
