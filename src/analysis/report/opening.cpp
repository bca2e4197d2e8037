// The first screen of the page.
#include <ranges>

#include "analysis/cost/wording.hpp"
#include "analysis/report/decision.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kOffersOnTop = 6;

std::vector<std::string> general_caveats(const Inputs& inputs) {
  std::vector<std::string> caveats;
  if (!inputs.untimed.empty())
    caveats.push_back(counted(inputs.untimed.size(), "throughput run") + " gave no speed");
  std::vector<std::string> unpaired;
  unpaired.reserve(inputs.unpaired.size());
  for (const Run* run : inputs.unpaired) unpaired.push_back(run->log.name);
  if (!unpaired.empty() && !inputs.comparisons.empty())
    caveats.push_back("not compared, because no other run has the same workload or name: " + join(unpaired));
  if (inputs.could_pair_otherwise)
    caveats.emplace_back(
        "the names could be paired in another way, so the first files were taken as the references");
  const auto warned =
      std::ranges::count_if(inputs.runs, [](const Run& run) { return !run.result.warnings.empty(); });
  if (warned > 0) caveats.push_back(counted(warned, "run") + " gave warnings, which are listed below");
  if (!inputs.left_out.empty())
    caveats.push_back("left out, because they are not runs, cost reports or verdicts: " +
                      join(inputs.left_out));
  return caveats;
}

/// For a verdict that came in an output of `compare` or `cost`, without its runs.
std::optional<Finding> stored_finding(Tone tone, bool is_wanted) {
  if (tone == Tone::neutral || !is_wanted) return std::nullopt;
  return Finding{tone,
                 tone == Tone::good  ? "Pass"
                 : tone == Tone::bad ? "Fail"
                                     : "Inconclusive",
                 "The verdict of an earlier check."};
}

Tone priced_quality(const Inputs& inputs) {
  const std::optional<Verdict> scores =
      inputs.costs.empty() ? std::nullopt : inputs.costs.front().convergence.scores;
  return scores ? tone_of(*scores) : Tone::neutral;
}

Json facts_json(const std::vector<Fact>& facts) {
  Json list = Json::array();
  for (const Fact& fact : facts)
    list.push_back({{"label", fact.label},
                    {"figure", fact.figure},
                    {"lines", fact.lines},
                    {"tone", name_of(fact.tone)}});
  return list;
}

/// The cheapest few, with bars on one scale, and then those that miss the latency limit.
Json offers_json(const CostFile& report, const cost::OfferCost* chosen) {
  std::vector<const cost::OfferCost*> ranking = report.ranking();
  ranking.resize(std::min(ranking.size(), kOffersOnTop));
  Json list = Json::array();
  for (const cost::OfferCost* offer : ranking) {
    const double extra = offer->total_cost - ranking.front()->total_cost;
    list.push_back({{"name", offer->name},
                    {"price", join_filled({price_text(*offer), terms_text(*offer)}, " · ")},
                    {"total", round_dollar_text(offer->total_cost)},
                    {"extra", offer == ranking.front() ? "" : "+" + round_dollar_text(std::max(extra, 0.0))},
                    {"width", place(offer->total_cost / ranking.back()->total_cost)},
                    {"is_chosen", offer == chosen}});
  }
  for (const cost::ExcludedOffer& offer : report.excluded | std::views::take(kOffersOnTop - ranking.size()))
    list.push_back({{"name", offer.name}, {"miss", "Too slow to answer: " + offer.reason}});
  return list;
}

std::string evidence_for(const Decision& decision, const std::string& sentence, const CostFile& report) {
  return join_filled({decision.headline.ends_with(sentence) ? "" : sentence, unmeasured_text(report)}, " ");
}

Json decision_json(const Decision& decision, const CostFile& report) {
  const size_t offers = report.offers.size() + report.excluded.size();
  return {{"work", after("For ", job_text(report.job))},
          {"facts", facts_json(decision.facts)},
          {"total_heading", total_heading(report)},
          {"offers", offers_json(report, decision.chosen)},
          {"more_offers", offers > kOffersOnTop ? counted(offers - kOffersOnTop, "other offer") : ""}};
}

}  // namespace

Json opening(const Inputs& inputs) {
  // A price is for the point that meets the latency limit, and the page must not quote another.
  const std::optional<Finding> priced_serving = priced_serving_finding(inputs);
  const Findings found{convergence_finding(inputs), scores_finding(inputs), speed_finding(inputs),
                       priced_serving ? std::nullopt : serving_finding(inputs), fleet_finding(inputs)};
  const std::optional<Decision> decision = decide(inputs, found);
  Json tiles = Json::array();
  Json caveats = Json::array();
  const auto add_caveats = [&](const char* topic, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) caveats.push_back({{"topic", topic}, {"text", text}});
  };
  // Whoever signs must also see what was not tested.
  const auto add_tile = [&](const std::optional<Finding>& finding, const char* topic, const char* section,
                            const char* question = "") {
    if (!finding && (!decision || *question == '\0')) return;
    const Finding shown = finding.value_or(Finding{.figure = "Not tested"});
    tiles.push_back({{"topic", topic},
                     {"question", question},
                     {"section", finding ? section : ""},
                     {"tone", finding ? name_of(shown.tone) : "absent"},
                     {"figure", shown.figure},
                     {"detail", shown.detail}});
    add_caveats(topic, shown.caveats);
  };
  add_tile(found.fleet, "Fleet", "fleet");
  const std::optional<Finding> suite = suite_finding(inputs);
  add_tile(suite, "Suite", "suite");
  if (!is_about_a_fleet(inputs) && !is_about_a_suite(inputs)) {
    add_tile(found.speed ? found.speed : priced_speed_finding(inputs), "Speed",
             !found.speed             ? "cost"
             : inputs.current.empty() ? "learning"
                                      : "throughput",
             "How fast does it train?");
    add_tile(found.convergence ? found.convergence : stored_finding(inputs.convergence, decision.has_value()),
             "Learning", found.convergence || !inputs.verdicts.empty() ? "learning" : "",
             "Does it learn the same?");
    add_tile(found.scores ? found.scores : stored_finding(priced_quality(inputs), decision.has_value()),
             "Quality", found.scores ? "scores" : "", "Does it answer as well?");
    add_tile(priced_serving ? priced_serving : found.serving, "Serving", priced_serving ? "cost" : "serving",
             priced_serving ? "What do answers cost?" : "How fast does it serve?");
    add_tile(cost_finding(inputs), "Cost", "cost", "What is the total?");
    if (!decision) add_tile(plan_finding(inputs), "Plan", "plans");
  }
  add_caveats("Files", general_caveats(inputs));

  Tone tone = inputs.withholds_advice() || found.convergence ? inputs.learning() : inputs.quality;
  if (decision) tone = decision->tone;
  if (found.fleet) tone = std::max(tone, found.fleet->tone);
  if (suite && (is_about_a_suite(inputs) || suite->tone > Tone::good)) tone = std::max(tone, suite->tone);
  const std::string sentence = verdict_sentence(inputs, found);
  return {{"note", inputs.note},
          {"verdict", decision ? decision->headline : sentence},
          {"evidence", decision ? evidence_for(*decision, sentence, inputs.costs.front()) : ""},
          {"verdict_tone", name_of(tone)},
          {"decision", decision ? decision_json(*decision, inputs.costs.front()) : Json()},
          {"tiles", std::move(tiles)},
          {"has_caveats", !caveats.empty()},
          {"caveats", caveats}};
}

}  // namespace accelbench::report
