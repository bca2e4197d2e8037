// Whether the cheapest offer can be recommended, and the sentence that says so.
#include <algorithm>
#include <span>

#include "analysis/cost/pricing.hpp"
#include "analysis/cost/script.hpp"
#include "analysis/cost/wording.hpp"
#include "analysis/phrasing.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

struct Objection {
  std::string why;
  int exit_code;
};

/// No limit on the load is the heaviest.
bool is_heavier(const serving::Point& a, const serving::Point& b) {
  const auto size = [](const auto& limit) { return limit ? static_cast<double>(*limit) : HUGE_VAL; };
  return size(a.concurrency) > size(b.concurrency) || size(a.request_rate) > size(b.request_rate);
}

/// A rival that did best at its heaviest load, which was lighter than the cheapest offer's, might do better
/// still.
std::optional<Objection> unlike_loads(const CostConfig& config, const Offer& cheapest) {
  if (!cheapest.serving) return std::nullopt;
  const auto load_of = [](const serving::Point& point) {
    return load_text(point).empty() ? "no limit" : load_text(point);
  };
  for (const Offer& rival : config.offers) {
    const serving::Point& best = rival.serving->point;
    const auto is_beyond = [&](const serving::Point& point) { return is_heavier(point, best); };
    if (!is_beyond(cheapest.serving->point) || std::ranges::any_of(*rival.serving->choices, is_beyond))
      continue;
    return Objection{fmt::format("{} served with {}, but {} was tried only up to {}", cheapest.name,
                                 load_of(cheapest.serving->point), rival.name, load_of(best)),
                     kExitInconclusive};
  }
  return std::nullopt;
}

std::optional<Objection> objection(const CostConfig& config, const Offer& cheapest) {
  const ConvergenceGate& gate = config.convergence;
  if (gate.verdict == Verdict::fail)
    return Objection{"convergence failed (" + gate.reason + ")", kExitCheckFailed};
  for (const Offer& offer : config.offers) {
    if (!offer.rate.is_above_ceiling()) continue;
    return Objection{fmt::format("the {} rate of {} is above what its peak allows",
                                 name_of(offer.rate.source), offer.name),
                     kExitCheckFailed};
  }
  if (gate.verdict == Verdict::inconclusive)
    return Objection{"convergence was inconclusive (" + gate.reason + ")", kExitInconclusive};
  const std::vector<std::string> missing = example_rates(config.assumed);
  if (missing.empty()) return unlike_loads(config, cheapest);
  // No check has failed, and jobs that call the script with its defaults expect 0.
  return Objection{"these totals rest on example rates; give " + join(missing, " and "), kExitOk};
}

std::vector<std::string> qualifications(const CostConfig& config, const Offer& cheapest) {
  std::vector<std::string> sources;
  for (const RateSource source : {RateSource::projected, RateSource::stated}) {
    if (std::ranges::any_of(config.offers, [&](const Offer& offer) { return offer.rate.source == source; }))
      sources.push_back(name_of(source));
  }
  std::vector<std::string> found;
  if (!sources.empty()) found.push_back(fmt::format("at {} rates", join(sources, " and ")));
  if (std::ranges::any_of(config.offers, [](const Offer& offer) { return offer.rate.is_assumed; }))
    found.emplace_back("from an assumed MFU");
  for (const Offer& offer : config.offers) {
    if (offer.rate.devices.value_or(offer.devices) == offer.devices) continue;
    const std::string scaled = fmt::format("scaled from {} to {} {}", *offer.rate.devices, offer.devices,
                                           offer.devices == 1 ? "device" : "devices");
    if (std::ranges::find(found, scaled) == found.end()) found.push_back(scaled);
  }
  if (!config.unknown_serving_facts.empty())
    found.push_back(fmt::format("assuming that the serving results share their {}",
                                join(config.unknown_serving_facts, " and ")));
  const std::optional<ServingRate>& served = config.offers.front().serving;
  if (served && served->point.scenario == serving::Scenario::single_stream &&
      !(config.demand.is_year && served->point.prefill_tokens_per_sec))
    found.emplace_back("for one request at a time, without the time of its prompt");
  if (config.demand.is_always_on && cheapest.pricing == PricingKind::spot)
    found.emplace_back("if serving can bear the outages of spot machines");
  if (config.uses_examples) found.emplace_back("with example figures for the keys that were not given");
  if (config.workload.is_slice()) found.emplace_back("for a slice of the model only");
  return found;
}

/// What the verdict rests on that was not measured, as the end of its sentence.
std::string sentence_ending(const CostReport& report) {
  const ConvergenceGate& gate = report.convergence;
  std::string text;
  for (const std::string& qualification : report.qualifications) text += ", " + qualification;
  if (!report.job.tunes()) return text + ".";
  if (!gate.verdict) return text + "; convergence was not checked.";
  return text + (gate.unchecked.empty() ? "" : "; " + unchecked_text(gate.unchecked)) + ".";
}

/// Nothing if `best` is shown to cost less than `rival`. Otherwise a phrase for why not, empty for a tie.
std::optional<std::string> why_too_close(const OfferCost& best, const OfferCost& rival, bool are_logs) {
  const VersusBaseline lead = saving_over(rival, best);
  if (lead.savings_pct < 100 * kEqualTotals) return "";
  if (lead.savings_interval && lead.savings_interval->low <= 0)
    return ", within the noise of the measurements";
  if (best.rate.file.empty() ? rival.rate.file.empty() : share_a_file(best.rate, rival.rate))
    return std::nullopt;
  for (const OfferCost* offer : {&best, &rival}) {
    if (offer->rate.source != RateSource::stated && !offer->rate.is_assumed && !offer->rate.spread)
      return fmt::format(", and the noise of {}'s rate is unknown {}", offer->name,
                         are_logs ? "from one figure; state the rates to take them as exact"
                                  : "until more --steps are timed");
  }
  return std::nullopt;
}

}  // namespace

void advise(const CostConfig& config, const std::vector<size_t>& ranked, CostReport& report) {
  report.qualifications = qualifications(config, config.offers[ranked.front()]);
  if (const std::optional<Objection> found = objection(config, config.offers[ranked.front()])) {
    report.reason = fmt::format("No offer is recommended: {}.", found->why);
    report.exit_code = found->exit_code;
    return;
  }
  const auto check = [&](const Offer& offer) {
    const Platform platform{offer.accelerator, offer.precision_name()};
    if (!config.demand.tunes() || platform.is_among(config.convergence.platforms)) return;
    add_platform(report.convergence.unchecked, platform);
    if (config.convergence.verdict == Verdict::pass)
      report.warnings.push_back(
          offer.name + ": none of the convergence runs is known to be of its accelerator and precision");
  };
  const auto conclude = [&](Advice advice, const std::string& finding) {
    report.verdict = advice;
    report.reason = finding + sentence_ending(report);
  };
  const OfferCost& best = report.offers[ranked.front()];
  check(config.offers[ranked.front()]);
  const std::string opening =
      fmt::format("{} costs {}{}", best.name, dollar_text(best.total_cost), period_text(report));
  if (ranked.size() == 1 && report.excluded.empty()) return conclude(Advice::single_offer, opening);
  if (ranked.size() == 1) {
    report.recommended = best.name;
    return conclude(Advice::recommended, opening + " and is the only offer that meets the latency limit");
  }

  const bool are_logs =
      std::ranges::any_of(config.offers, [](const Offer& offer) { return offer.logged_measure != nullptr; });
  for (const size_t i : std::span(ranked).subspan(1)) {
    const OfferCost& rival = report.offers[i];
    const std::optional<std::string> why = why_too_close(best, rival, are_logs);
    if (!why) continue;
    check(config.offers[i]);
    report.runner_up = rival.name;
    return conclude(Advice::too_close, fmt::format("Too close to call: {} and {} {}{}", opening, rival.name,
                                                   dollar_text(rival.total_cost), *why));
  }
  const OfferCost& next = report.offers[ranked[1]];
  const VersusBaseline lead = saving_over(next, best);
  report.recommended = best.name;
  report.runner_up = next.name;
  conclude(Advice::recommended, fmt::format("{}, {} ({:.2f}%) less than {}", opening,
                                            dollar_text(lead.savings_usd), lead.savings_pct, next.name));
}

}  // namespace accelbench::cost
