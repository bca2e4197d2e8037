#include "analysis/report/decision.hpp"

#include <ranges>

#include "analysis/cost/wording.hpp"

namespace accelbench::report {
namespace {

/// A lead that one input overturns by moving less than this is narrow.
constexpr double kNarrowChange = cost::kSensitivityStep;
constexpr double kFirmChange = 0.25;
constexpr size_t kFlipsListed = 3;

double change_needed(const cost::Sensitivity& input) {
  return input.flips_at ? std::abs(*input.flips_at) : 0;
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
  if (versus && (versus->payback_months > 0.0 || versus->payback_hours > 0.0))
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
    fact.lines.push_back(
        fmt::format("No single price, speed or amount, even if it is {} off.", percent(kNarrowChange, 0)));
  return fact;
}

/// Empty if the cheapest offer was shown to learn the same, or tunes nothing.
std::string untested_learning(const Inputs& inputs) {
  if (!inputs.costs.front().job.tunes()) return "";
  if (inputs.convergence != Tone::good) return "Nothing here shows that the offers train the same model.";
  return unchecked_offers(inputs).empty() ? "" : "Learning was not tested on its hardware, in its precision.";
}

Decision recommendation(const CostFile& report, const Inputs& inputs) {
  const auto [best, next] = contenders(report);
  const std::vector<const cost::Sensitivity*> flips = flips_of(report);
  const double least_change = flips.empty() ? HUGE_VAL : change_needed(*flips.front());
  const bool is_narrow = least_change < kNarrowChange;
  const std::string untested = untested_learning(inputs);
  Fact firmness{.label = "How firm it is",
                .lines = {untested, unmeasured_text(report).empty()
                                        ? ""
                                        : "It rests in part on figures that were not measured."}};
  std::erase(firmness.lines, "");
  const bool is_provisional = !firmness.lines.empty();
  firmness.figure = is_narrow                    ? "Narrow"
                    : is_provisional             ? "Provisional"
                    : least_change < kFirmChange ? "Fairly firm"
                                                 : "Firm";
  firmness.tone = is_narrow || is_provisional ? Tone::caution : Tone::good;
  if (is_narrow)
    firmness.lines.insert(firmness.lines.begin(), "A small change in one input would reverse it.");
  if (!is_provisional && next != nullptr)
    firmness.lines.emplace_back("The speeds were measured, and the lead is larger than their noise.");
  if (!is_provisional && report.job.tunes()) firmness.lines.emplace_back("It passed the test of learning.");
  if (firmness.lines.empty()) firmness.lines.emplace_back("Its speed and latency were measured.");

  Decision decision{.tone = firmness.tone, .chosen = best};
  const std::string condition = untested.empty() ? "" : ", if it passes a test of learning";
  if (next == nullptr) {
    decision.headline = fmt::format("Choose {}{}: only it meets the latency limit, for {}.", best->name,
                                    condition, total_text(report, best->total_cost));
    decision.facts = {firmness, flip_fact(report)};
    return decision;
  }
  const std::string lead = total_text(report, next->total_cost - best->total_cost);
  decision.headline = is_narrow ? fmt::format("{} is narrowly the cheapest{}: {} less than {}.", best->name,
                                              condition, lead, next->name)
                                : fmt::format("Choose {}{}: it costs {} less than {}.", best->name, condition,
                                              lead, next->name);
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
         {fmt::format("{} would cost {} less than {}, but {}.", best->name,
                      total_text(report, next->total_cost - best->total_cost), next->name,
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

std::vector<Platform> unchecked_offers(const Inputs& inputs) {
  if (inputs.costs.empty() || inputs.convergence != Tone::good) return {};
  std::vector<Platform> unchecked = inputs.costs.front().convergence.unchecked;
  std::erase_if(unchecked, [&](const Platform& platform) { return platform.is_among(inputs.passed); });
  return unchecked;
}

std::string unmeasured_text(const cost::CostReport& report) {
  std::vector<std::string> parts = report.qualifications;
  const auto is_measured = [](const cost::OfferCost& offer) {
    return offer.rate.source == cost::RateSource::measured;
  };
  if (parts.empty() && !std::ranges::all_of(report.offers, is_measured))
    parts.emplace_back("at speeds that were not measured");
  if (parts.empty()) return "";
  const std::string text = replaced(replaced(join(parts), "MFU", "share of peak speed"), "keys", "inputs");
  return fmt::format("The costs are worked out {}.", text);
}

std::string total_text(const cost::CostReport& report, double dollars) {
  return round_dollar_text(dollars) + (report.job.is_year() ? " a year" : "");
}

std::string terms_text(const cost::OfferCost& offer) {
  std::string devices = offer.billed_devices ? counted(*offer.billed_devices, "device") : "";
  if (offer.serving && offer.serving->deployment) {
    const double serving = offer.serving->deployment->billed_devices;
    devices = offer.wall_hours
                  ? fmt::format("{} to tune, {} to serve", offer.billed_devices.value_or(offer.devices),
                                cost::amount_text(serving))
                  : cost::amount_text(serving) + (serving == 1 ? " device" : " devices");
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
