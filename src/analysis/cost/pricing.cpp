#include "analysis/cost/pricing.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/cost/advice.hpp"
#include "analysis/phrasing.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Beyond this a double no longer holds cents.
constexpr double kLargestFigure = 1e13;

PricedOffer price_offer(const Offer& offer, const Volume& volume) {
  const Interval spread = offer.rate.spread.value_or(Interval{1, 1});
  PricedOffer priced{.offer = offer,
                     .bill = bill_for(offer, volume),
                     .if_slow = bill_for(offer, volume, spread.low),
                     .if_fast = bill_for(offer, volume, spread.high),
                     .samples = volume.in(Unit::samples, offer.rate),
                     .tokens = volume.in(Unit::tokens, offer.rate)};
  const Bill& bill = priced.bill;
  if (bill.accelerators > 0 && bill.total() < kLargestFigure && bill.wall_hours < kLargestFigure)
    return priced;
  throw BadInput(fmt::format("the cost or time of {} is out of range; check the job's size, {}",
                             in_quotes(offer.name),
                             bill.spot ? "and whether a save or a restart can finish between preemptions"
                                       : "the rate and the prices"));
}

void warn_of_commitments(Decision& decision) {
  for (const PricedOffer& priced : decision.offers) {
    const std::optional<Reservation>& reservation = priced.bill.reservation;
    if (!reservation || reservation->commitment <= priced.bill.accelerators) continue;
    decision.warnings.push_back(fmt::format(
        "{}: the job bears {} of a commitment of {}; other work must bear the rest", priced.offer.name,
        dollar_text(priced.bill.accelerators), dollar_text(reservation->commitment)));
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

std::optional<Interval> PricedOffer::total_interval() const {
  if (!offer.rate.spread) return std::nullopt;
  return Interval{if_fast.total(), if_slow.total()};
}

std::optional<Interval> PricedOffer::wall_hours_interval() const {
  if (!offer.rate.spread) return std::nullopt;
  return Interval{if_fast.wall_hours, if_slow.wall_hours};
}

std::optional<double> PricedOffer::cost_per_million(Unit unit) const {
  const std::optional<double>& amount = unit == Unit::samples ? samples : tokens;
  if (!amount) return std::nullopt;
  return bill.total() / *amount * 1e6;
}

std::optional<double> PricedOffer::tokens_per_sec_per_dollar_hour() const {
  if (!tokens) return std::nullopt;
  return *tokens / kSecondsPerHour / (bill.accelerators + bill.power);
}

Decision decide(const Study& study) {
  Decision decision{.warnings = study.warnings};
  for (const Offer& offer : study.offers) decision.offers.push_back(price_offer(offer, study.volume));
  const PricedOffer& baseline = decision.offers[study.baseline];
  std::vector<const PricedOffer*> ranked;
  for (PricedOffer& priced : decision.offers) {
    ranked.push_back(&priced);
    priced.rank = 1 + std::ranges::count_if(decision.offers, [&](const PricedOffer& other) {
                    return other.bill.total() < priced.bill.total() * (1 - kEqualTotals);
                  });
    if (&priced == &baseline) continue;
    priced.saving = saving_over(baseline, priced);
    priced.break_even = find_break_even(priced.offer, baseline.offer, study.volume);
  }
  std::ranges::stable_sort(ranked, {}, &PricedOffer::rank);
  decision.cheapest = ranked.front() - decision.offers.data();
  advise(study, ranked, decision);
  decision.sensitivity = rank_inputs(study.offers, study.volume, decision.cheapest);
  warn_of_commitments(decision);
  return decision;
}

}  // namespace accelbench::cost
