#include "analysis/cost/decision.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/phrasing.hpp"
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

std::vector<std::string> qualifications(const Study& study) {
  std::vector<std::string> sources;
  for (const RateSource source : {RateSource::projected, RateSource::stated}) {
    if (std::ranges::any_of(study.offers, [&](const Offer& offer) { return offer.rate.source == source; }))
      sources.push_back(name_of(source));
  }
  std::vector<std::string> found;
  if (!sources.empty()) found.push_back(concat("at ", join(sources, " and "), " rates"));
  for (const Offer& offer : study.offers) {
    if (offer.rate.devices.value_or(offer.devices) == offer.devices) continue;
    const std::string scaled = concat("scaled from ", *offer.rate.devices, " to ", offer.devices,
                                      offer.devices == 1 ? " device" : " devices");
    if (std::ranges::find(found, scaled) == found.end()) found.push_back(scaled);
  }
  if (study.uses_examples) found.emplace_back("with example figures for the keys that were not given");
  if (study.subject.is_slice) found.emplace_back("for a slice of the model only");
  return found;
}

/// What the verdict rests on that was not measured, as the end of its sentence.
std::string sentence_ending(const ConvergenceGate& gate, const Decision& decision) {
  std::string text;
  for (const std::string& qualification : decision.qualifications) text += ", " + qualification;
  if (!gate.verdict) return text + "; convergence was not checked.";
  if (gate.verdict != Verdict::pass) return text + "; convergence was inconclusive.";
  return decision.unchecked.empty() ? text + "."
                                    : concat(text, "; ", unchecked_text(decision.unchecked), ".");
}

/// `ranked` has the cheapest first.
void advise(const Study& study, const std::vector<const PricedOffer*>& ranked, Decision& decision) {
  if (const std::string why = objection(study); !why.empty()) {
    decision.reason = concat("No offer is recommended: ", why, ".");
    return;
  }
  const auto check = [&](const Offer& offer) {
    const Platform platform{offer.accelerator, offer.precision};
    if (study.convergence.covers(platform)) return;
    add_platform(decision.unchecked, platform);
    if (study.convergence.verdict == Verdict::pass)
      decision.warnings.push_back(
          offer.name + ": none of the convergence runs is known to be of its accelerator and precision");
  };
  const auto conclude = [&](Advice advice, const std::string& finding) {
    decision.advice = advice;
    decision.reason = finding + sentence_ending(study.convergence, decision);
  };
  const PricedOffer& best = *ranked.front();
  check(best.offer);
  const std::string opening = concat(best.offer.name, " costs ", dollar_text(best.bill.total()));
  if (ranked.size() == 1) return conclude(Advice::single_offer, opening);

  for (const PricedOffer* rival : std::span(ranked).subspan(1)) {
    const Saving lead = saving_over(*rival, best);
    const bool is_tie = lead.share < kEqualTotals;
    if (!is_tie && (!lead.interval || lead.interval->low > 0)) continue;
    check(rival->offer);
    return conclude(Advice::too_close, concat("Too close to call: ", opening, " and ", rival->offer.name, " ",
                                              dollar_text(rival->bill.total()),
                                              is_tie ? "" : ", within the noise of the measurements"));
  }
  const Saving lead = saving_over(*ranked[1], best);
  conclude(Advice::recommended, concat(opening, ", ", dollar_text(lead.dollars), " (", percent(lead.share, 2),
                                       ") less than ", ranked[1]->offer.name));
}

void warn_of_commitments(Decision& decision) {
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
  Decision decision{.qualifications = qualifications(study), .warnings = study.warnings};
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
