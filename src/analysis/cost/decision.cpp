#include "analysis/cost/decision.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "core/text.hpp"

namespace accelbench::cost {
namespace {

/// Beyond this a double no longer holds cents.
constexpr double kLargestFigure = 1e13;
/// Totals nearer than this share are equal but for rounding.
constexpr double kEqualTotals = 1e-12;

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
  throw BadInput(concat("the cost or time of ", in_quotes(offer.name),
                        " is out of range; check the job's size, ",
                        bill.spot ? "and whether a save or a restart can finish between preemptions"
                                  : "the rate and the prices"));
}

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

/// Why nothing can be recommended, or nothing.
std::string objection(const Study& study) {
  if (study.convergence.verdict == Verdict::fail)
    return "convergence failed (" + study.convergence.reason + ")";
  for (const Offer& offer : study.offers) {
    if (offer.rate.is_above_ceiling())
      return concat("the ", name_of(offer.rate.source), " rate of ", offer.name,
                    " is above what its peak allows");
  }
  return "";
}

/// What the verdict rests on that was not measured, as the end of its sentence.
std::string qualifications(const Study& study) {
  std::string text;
  for (const RateSource source : {RateSource::projected, RateSource::stated}) {
    if (std::ranges::any_of(study.offers, [&](const Offer& offer) { return offer.rate.source == source; }))
      text += concat(text.empty() ? ", at " : " and ", name_of(source));
  }
  if (!text.empty()) text += " rates";
  if (study.uses_examples) text += ", with example figures for the keys that were not given";
  if (study.subject.is_slice) text += ", for a slice of the model only";
  if (!study.convergence.verdict) return text + "; convergence was not checked.";
  return text + (study.convergence.verdict == Verdict::pass ? "." : "; convergence was inconclusive.");
}

/// `ranked` has the cheapest first.
std::pair<Advice, std::string> advise(const Study& study, const std::vector<const PricedOffer*>& ranked) {
  if (const std::string why = objection(study); !why.empty())
    return {Advice::withheld, concat("No offer is recommended: ", why, ".")};
  const PricedOffer& best = *ranked.front();
  const std::string opening = concat(best.offer.name, " costs ", dollar_text(best.bill.total()));
  if (ranked.size() == 1) return {Advice::single_offer, opening + qualifications(study)};

  for (const PricedOffer* rival : std::span(ranked).subspan(1)) {
    const Saving lead = saving_over(*rival, best);
    const bool is_tie = lead.share < kEqualTotals;
    if (!is_tie && (!lead.interval || lead.interval->low > 0)) continue;
    return {Advice::too_close,
            concat("Too close to call: ", opening, " and ", rival->offer.name, " ",
                   dollar_text(rival->bill.total()), is_tie ? "" : ", within the noise of the measurements",
                   qualifications(study))};
  }
  const Saving lead = saving_over(*ranked[1], best);
  return {Advice::recommended, concat(opening, ", ", dollar_text(lead.dollars), " (", percent(lead.share, 2),
                                      ") less than ", ranked[1]->offer.name, qualifications(study))};
}

void add_warnings(const Study& study, Decision& decision) {
  decision.warnings = study.warnings;
  const Offer& best = study.offers[decision.cheapest];
  if (study.convergence.verdict == Verdict::pass && !study.convergence.covers(best.accelerator))
    decision.warnings.push_back(best.name +
                                ": none of the convergence runs is known to be of its accelerator");
  for (const PricedOffer& priced : decision.offers) {
    const std::optional<Reservation>& reservation = priced.bill.reservation;
    if (!reservation || reservation->commitment <= priced.bill.accelerators) continue;
    decision.warnings.push_back(concat(
        priced.offer.name, ": the job bears ", dollar_text(priced.bill.accelerators), " of a commitment of ",
        dollar_text(reservation->commitment), "; other work must bear the rest"));
  }
}

}  // namespace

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
  Decision decision;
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
  std::tie(decision.advice, decision.reason) = advise(study, ranked);
  decision.sensitivity = rank_inputs(study.offers, study.volume, decision.cheapest);
  add_warnings(study, decision);
  return decision;
}

}  // namespace accelbench::cost
