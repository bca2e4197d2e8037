#include "analysis/cost/cost_report.hpp"

#include <algorithm>

#include "analysis/compare/stored_verdict.hpp"
#include "analysis/cost/cost_keys.hpp"
#include "analysis/cost/script.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr std::string_view kCostSchema = "accelbench.cost/1";

/// Stored files may recommend an offer on evidence that does not bear it.
void withdraw_unearned(CostReport& report) {
  ConvergenceGate& gate = report.convergence;
  // A file that lists no convergence files passed a run that stopped early without being asked to.
  const bool stops_early = gate.files.empty() && is_of_a_part(gate.reason);
  if (gate.verdict == Verdict::pass &&
      (stops_early || undermines_pass(gate.reason) || std::ranges::any_of(report.warnings, undermines_pass)))
    gate.verdict = Verdict::inconclusive;

  const auto lacks_interval = [](const std::string& warning) {
    return contains(warning, " has no interval");
  };
  const auto has_own_rate = [&](const OfferCost& offer) {
    return offer.rate.file != report.offers.front().rate.file;
  };
  if (report.verdict != Advice::withheld && !example_rates(report.assumed).empty()) {
    report.verdict = Advice::withheld;
    report.reason = "No offer is recommended: these totals rest on example rates.";
  } else if (report.verdict == Advice::recommended && std::ranges::any_of(report.warnings, lacks_interval) &&
             std::ranges::any_of(report.offers, has_own_rate)) {
    report.verdict = Advice::too_close;
    report.reason = "Too close to call: the noise of a rate is unknown.";
  }
  if (report.verdict != Advice::recommended) report.recommended.clear();
}

}  // namespace

std::vector<const OfferCost*> CostReport::ranking() const {
  std::vector<const OfferCost*> ranked(offers.size());
  std::ranges::transform(offers, ranked.begin(), [](const OfferCost& offer) { return &offer; });
  // Offers that tie but for rounding share a rank, and keep their order.
  const bool has_ranks = std::ranges::count(offers, 0, &OfferCost::rank) == 0;
  std::ranges::stable_sort(ranked, {}, [&](const OfferCost* offer) {
    return has_ranks ? static_cast<double>(offer->rank) : offer->total_cost;
  });
  return ranked;
}

Json cost_report_json(CostReport report) {
  Json json{{"schema", kCostSchema}, {"generated_at", utc_timestamp()}};
  keys(recorded::FieldWriter(json), report);
  if (report.has_script_keys) json.update(script_output(report.offers[0], report.offers[1]));
  return json;
}

CostReport read_cost_report(const Json& json, const std::string& source) {
  const Fields file(json, source);
  if (file.text("schema") != kCostSchema)
    file.refuse("schema", fmt::format("this version reads {}", kCostSchema));
  CostReport report;
  keys(recorded::FieldReader(file), report);
  if (report.offers.empty()) file.refuse("offers", "there must be at least one");
  for (const auto& [what, count] :
       {std::pair("the number of offers", report.offers.size()),
        {"the number of platforms",
         std::max(report.convergence.platforms.size(), report.convergence.unchecked.size())}}) {
    if (count > limits::kChoices) limits::refuse_count(source, what, limits::kChoices);
  }
  if (report.verdict == Advice::recommended &&
      std::ranges::count(report.offers, report.recommended, &OfferCost::name) == 0)
    file.refuse("recommended", "it must name one of the offers");
  withdraw_unearned(report);
  return report;
}

}  // namespace accelbench::cost
