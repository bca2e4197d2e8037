#include "analysis/cost/pricing.hpp"

#include <algorithm>

#include "analysis/cost/break_even.hpp"
#include "analysis/phrasing.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Beyond this a double no longer holds cents.
constexpr double kLargestFigure = 1e13;

PricedOffer price_offer(const Offer& offer, const Volume& volume) {
  const Bill bill = bill_for(offer, volume);
  if (!(bill.accelerators > 0 && bill.total() < kLargestFigure && bill.wall_hours < kLargestFigure)) {
    throw BadInput(fmt::format("the cost or time of {} is out of range; check the job's size, {}",
                               in_quotes(offer.name),
                               bill.spot ? "and whether a save or a restart can finish between preemptions"
                                         : "the rate and the prices"));
  }
  const Interval spread = offer.rate.spread.value_or(Interval{1, 1});
  return {offer, bill, bill_for(offer, volume, spread.low), bill_for(offer, volume, spread.high)};
}

OfferCost cost_of(const PricedOffer& priced, const Volume& volume) {
  const auto& [offer, bill, if_slow, if_fast] = priced;
  OfferCost cost{.name = offer.name,
                 .accelerator = offer.accelerator,
                 .pricing = offer.pricing,
                 .devices = offer.devices,
                 .billed_devices = offer.billed_devices(),
                 .rate = offer.rate,
                 .total_cost = bill.total(),
                 .wall_hours = bill.wall_hours,
                 .billed_hours = bill.billed_hours,
                 .breakdown = bill,
                 .spot = bill.spot,
                 .reservation = bill.reservation};
  if (offer.rate.spread) {
    cost.total_interval = {if_fast.total(), if_slow.total()};
    cost.wall_hours_interval = {if_fast.wall_hours, if_slow.wall_hours};
  }
  const auto [samples, tokens] = volume.at(offer.rate);
  if (samples) cost.cost_per_million_samples = bill.total() / *samples * 1e6;
  if (tokens) {
    cost.cost_per_million_tokens = bill.total() / *tokens * 1e6;
    cost.tokens_per_sec_per_dollar_hour = *tokens / kSecondsPerHour / (bill.accelerators + bill.power);
  }
  return cost;
}

VersusBaseline versus(const PricedOffer& baseline, const PricedOffer& own, const Volume& volume) {
  const Saving saving = saving_over(baseline, own);
  const BreakEven even = find_break_even(own.offer, baseline.offer, volume);
  VersusBaseline found{.savings_usd = saving.dollars,
                       .savings_interval = saving.interval,
                       .savings_pct = 100 * saving.share,
                       .payback_hours = even.payback_hours};
  if (const std::optional<Crossing>& crossing = even.crossing)
    found.break_even_volume = {crossing->volume.at(own.offer.rate),
                               crossing->is_cheaper_above ? Side::above : Side::below};
  const bool is_owned = own.offer.pricing == PricingKind::owned;
  (is_owned ? found.break_even_purchase_cost : found.break_even_hourly_cost) = even.price;
  return found;
}

void warn_of_commitments(CostReport& report) {
  for (const OfferCost& offer : report.offers) {
    if (!offer.reservation || offer.reservation->commitment <= offer.breakdown.accelerators) continue;
    report.warnings.push_back(
        fmt::format("{}: the job bears {} of a commitment of {}; other work must bear the rest", offer.name,
                    dollar_text(offer.breakdown.accelerators), dollar_text(offer.reservation->commitment)));
  }
}

}  // namespace

Saving saving_over(const PricedOffer& other, const PricedOffer& own) {
  const double dollars = other.bill.total() - own.bill.total();
  Saving saving{dollars, dollars / other.bill.total()};
  if (share_a_rate(own.offer, other.offer) && own.offer.rate.spread) {
    const auto [low, high] = std::ranges::minmax(
        {dollars, other.if_slow.total() - own.if_slow.total(), other.if_fast.total() - own.if_fast.total()});
    saving.interval = {low, high};
  } else if (own.offer.rate.spread || other.offer.rate.spread) {
    saving.interval = {other.if_fast.total() - own.if_slow.total(),
                       other.if_slow.total() - own.if_fast.total()};
  }
  return saving;
}

CostReport price(const CostConfig& config) {
  const Volume& volume = config.volume;
  const Workload& workload = config.workload;
  std::vector<PricedOffer> offers;
  offers.reserve(config.offers.size());
  for (const Offer& offer : config.offers) offers.push_back(price_offer(offer, volume));
  const PricedOffer& baseline = offers[config.baseline];

  CostReport report{
      .baseline = baseline.offer.name,
      .job = {volume.at(baseline.offer.rate), volume.unit, workload.model ? workload.model->label() : "",
              workload.seq_len, workload.lora.has_value()},
      .convergence = config.convergence,
      .assumed = config.assumed,
      .warnings = config.warnings,
      .has_script_keys = config.has_script_keys};
  std::vector<const PricedOffer*> ranked;
  for (const PricedOffer& priced : offers) {
    ranked.push_back(&priced);
    OfferCost& cost = report.offers.emplace_back(cost_of(priced, volume));
    cost.rank = 1 + std::ranges::count_if(offers, [&](const PricedOffer& other) {
                  return other.bill.total() < cost.total_cost * (1 - kEqualTotals);
                });
    if (&priced != &baseline) cost.versus_baseline = versus(baseline, priced, volume);
  }
  std::ranges::stable_sort(
      ranked, {}, [&](const PricedOffer* priced) { return report.offers[priced - offers.data()].rank; });
  advise(config, ranked, report);
  report.sensitivity = rank_inputs(config.offers, volume, ranked.front() - offers.data());
  warn_of_commitments(report);
  return report;
}

}  // namespace accelbench::cost
