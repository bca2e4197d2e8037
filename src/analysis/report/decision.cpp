#include "analysis/report/decision.hpp"

#include <ranges>

#include "analysis/cost/wording.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kFlipsListed = 3;

/// "$500 a year less than b".
std::string lead_text(const CostFile& report) {
  const auto [best, next] = contenders(report);
  const std::string lead = round_dollar_text(next->total_cost - best->total_cost);
  const std::string period = period_text(report);
  return period.starts_with(" in ") ? fmt::format("{} less than {}{}", lead, next->name, period)
                                    : fmt::format("{}{} less than {}", lead, period, next->name);
}

Fact lead_fact(const CostFile& report) {
  const auto [best, next] = contenders(report);
  const double lead = next->total_cost - best->total_cost;
  Fact fact{"The lead",
            total_text(report, lead),
            {fmt::format("{} costs {}, which is {} less than {}, the next best offer, at {}.", best->name,
                         round_dollar_text(best->total_cost), share_text(lead / next->total_cost), next->name,
                         round_dollar_text(next->total_cost))}};
  const std::optional<cost::VersusBaseline>& versus = best->versus_baseline;
  if (versus && versus->pays_back_later())
    fact.lines.push_back(fmt::format("Moving from {} pays back {}.", report.baseline, payback_text(*versus)));
  return fact;
}

Fact flip_fact(const CostFile& report) {
  Fact fact{.label = "What would flip it"};
  for (const cost::Sensitivity* input : flips_of(report) | std::views::take(kFlipsListed)) {
    const bool names_winner =
        !input->flips_to.empty() && input->offer != input->flips_to && input->flips_to != report.runner_up;
    fact.lines.push_back(fmt::format("If {}{}.", flip_text(*input),
                                     names_winner ? "; then " + input->flips_to + " wins" : ""));
  }
  if (const auto flips = flips_of(report); !flips.empty() && flips.front()->flips_at)
    fact.figure = "A change of " + cost::change_text(*flips.front()->flips_at);
  // Older reports sought no flip beyond a step.
  if (fact.lines.empty())
    fact.lines.push_back(fmt::format("No single price, speed or amount, even if it is {} off.",
                                     percent(cost::kSensitivityStep, 0)));
  return fact;
}

Decision recommendation(const CostFile& report, const Inputs& inputs) {
  const auto [best, next] = contenders(report);
  const Fact firmness = firmness_fact(inputs);
  Decision decision{.tone = firmness.tone, .chosen = best};
  const std::string condition = untested_learning(inputs).empty() ? "" : ", if it passes a test of learning";
  if (next == nullptr) {
    decision.headline = fmt::format("Choose {}{}: only it meets the latency limit, for {}.", best->name,
                                    condition, total_text(report, best->total_cost));
    decision.facts = {firmness, flip_fact(report)};
    return decision;
  }
  decision.headline =
      is_narrow(report)
          ? fmt::format("{} is narrowly the cheapest{}: {}.", best->name, condition, lead_text(report))
          : fmt::format("Choose {}{}: it costs {}.", best->name, condition, lead_text(report));
  decision.facts = {lead_fact(report), firmness, flip_fact(report)};
  return decision;
}

Decision close_call(const CostFile& report) {
  const auto [best, next] = contenders(report);
  Decision decision{Tone::caution, "The cheapest offers are too close to call."};
  if (next == nullptr) return decision;
  decision.headline = fmt::format("Too close to call between {} and {}.", best->name, next->name);
  const bool lacks_noise = !best->total_interval || !next->total_interval;
  const bool is_tie = round_dollar_text(best->total_cost) == round_dollar_text(next->total_cost);
  const char* why = is_tie && lacks_noise ? "They cost the same."
                    : lacks_noise
                        ? "A speed was measured too briefly to know its noise. Longer runs would settle it."
                        : "The lead is within the noise of the measured speeds. Longer runs may settle it; "
                          "until then, choose on other grounds.";
  decision.facts = {
      lead_fact(report), {"How firm it is", "Not firm", {why}, Tone::caution}, flip_fact(report)};
  return decision;
}

/// The clause of the worst finding on learning or quality.
std::string failure_clause(const Inputs& inputs, const Findings& found) {
  for (const std::optional<Finding>* finding : {&found.convergence, &found.scores}) {
    if (*finding && (*finding)->tone == inputs.learning())
      return (*finding)->subject + " " + (*finding)->claim;
  }
  return inputs.convergence_fails() ? "a test of learning failed" : "a test of learning was inconclusive";
}

Decision no_recommendation(const CostFile& report, const Inputs& inputs, const Findings& found) {
  Decision decision{std::max(inputs.learning(), Tone::caution)};
  constexpr std::string_view kOpening = "No offer is recommended: ";
  // The rest of the reason is advice on the config.
  std::string why = replaced(report.reason.substr(0, report.reason.find("; give ")), kOpening, "");
  if (why.ends_with('.')) why.pop_back();
  std::string remedy = "Speeds that were measured in the same way for each offer.";
  if (inputs.withholds_advice()) {
    why = failure_clause(inputs, found);
    remedy = inputs.convergence_fails() ? "A fix for the fault, and then a new run that passes."
                                        : "A complete run on each machine that passes every check.";
  } else if (const auto impossible =
                 std::ranges::find_if(report.offers, &cost::Rate::is_above_ceiling, &cost::OfferCost::rate);
             impossible != report.offers.end()) {
    why = fmt::format("the speed given for {} is more than its hardware can do", impossible->name);
  }
  decision.headline = fmt::format("{}{}.", kOpening, why);
  if (const auto [best, next] = contenders(report); next != nullptr) {
    decision.facts.push_back(
        {"The lead",
         "On paper only",
         {fmt::format("{} would cost {}, but {}.", best->name, lead_text(report),
                      inputs.withholds_advice() ? "these may not be prices for the same model"
                                                : "the speeds do not bear that out")}});
  }
  decision.facts.push_back({"What would change it", "", {remedy}});
  return decision;
}

}  // namespace

std::pair<const cost::OfferCost*, const cost::OfferCost*> contenders(const cost::CostReport& report) {
  const std::vector<const cost::OfferCost*> ranking = report.ranking();
  if (ranking.size() == 1) return {ranking[0], nullptr};
  const auto named =
      std::ranges::find(ranking.begin() + 1, ranking.end(), report.runner_up, &cost::OfferCost::name);
  return {ranking[0], named == ranking.end() ? ranking[1] : *named};
}

std::string total_text(const cost::CostReport& report, double dollars) {
  return round_dollar_text(dollars) + period_text(report);
}

std::string terms_text(const cost::OfferCost& offer) {
  std::optional<int64_t> tuning = offer.billed_devices;
  if (offer.year && offer.year->tuning_devices > 0)
    tuning = std::llround(std::min(offer.year->tuning_devices, 1e15));
  std::string devices = tuning ? counted(*tuning, "device") : "";
  if (offer.serving && offer.serving->deployment) {
    const double serving = offer.serving->deployment->billed_devices;
    devices = offer.wall_hours ? fmt::format("{} to tune, {} to serve", tuning.value_or(offer.devices),
                                             cost::amount_text(serving))
                               : deployed_text(*offer.serving->deployment);
  }
  return join_filled({devices, offer.pricing ? replaced(name_of(*offer.pricing), "_", " ") : ""});
}

std::optional<Decision> decide(const Inputs& inputs, const Findings& found) {
  if (inputs.costs.empty()) return std::nullopt;
  const CostFile& report = inputs.costs.front();
  if (inputs.withholds_advice() || report.verdict == cost::Advice::withheld)
    return no_recommendation(report, inputs, found);
  if (report.verdict == cost::Advice::too_close) return close_call(report);
  if (report.verdict == cost::Advice::recommended) return recommendation(report, inputs);
  const cost::OfferCost& only = report.offers.front();
  return Decision{.headline = fmt::format("The work costs {} on {}, the only offer.",
                                          total_text(report, only.total_cost), only.name)};
}

}  // namespace accelbench::report
