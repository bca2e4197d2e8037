// What the job costs, in a clause.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

Finding price_finding(const CostFile& report, const cost::OfferCost& offer) {
  const std::string total = round_dollar_text(offer.total_cost);
  std::string detail = fmt::format("On {}{}.", offer.name, after(", for ", job_text(report.job)));
  if (offer.total_interval)
    detail += fmt::format(" Range {}.", range_text(offer.total_interval, round_dollar_text));
  if (const auto& versus = offer.versus_baseline)
    detail += fmt::format(" Saves {} against {}.", round_dollar_text(versus->savings_usd), report.baseline);
  const bool is_alone = report.offers.size() == 1;
  return {.figure = total,
          .detail = detail,
          .subject = is_alone ? "the job" : "the cheapest offer",
          .claim = is_alone ? fmt::format("costs {} on {}", total, offer.name)
                            : fmt::format("is {}, at {}", offer.name, total)};
}

Finding advice_finding(const CostFile& report, const Inputs& inputs) {
  if (inputs.withholds_advice()) {
    return {.tone = inputs.learning(),
            .figure = "No recommendation",
            .detail = fmt::format("Runs that {} learn the same cannot be ranked by price.",
                                  inputs.convergence_fails() ? "do not" : "were not shown to"),
            .subject = "no offer",
            .claim = "is recommended"};
  }
  if (report.verdict == cost::Advice::recommended)
    return price_finding(report,
                         *std::ranges::find(report.offers, report.recommended, &cost::OfferCost::name));
  if (report.verdict == cost::Advice::single_offer) return price_finding(report, report.offers.front());
  const bool is_close = report.verdict == cost::Advice::too_close;
  return {.tone = Tone::caution,
          .figure = is_close ? "Too close" : "No recommendation",
          .detail = report.reason,
          .subject = is_close ? "the cheapest offers" : "no offer",
          .claim = is_close ? "are too close to call" : "is recommended"};
}

}  // namespace

std::optional<Finding> cost_finding(const Inputs& inputs) {
  if (inputs.costs.empty()) return std::nullopt;
  const CostFile& report = inputs.costs.front();
  Finding finding = advice_finding(report, inputs);
  std::vector<std::string> sources;
  for (const cost::RateSource source : {cost::RateSource::stated, cost::RateSource::projected}) {
    std::vector<std::string> names;
    for (const cost::OfferCost& offer : report.offers) {
      if (offer.rate.source == source) names.push_back(offer.name);
    }
    if (names.empty()) continue;
    sources.emplace_back(name_of(source));
    finding.caveats.push_back(
        fmt::format("the speed of {} is {}, not measured", join(names), name_of(source)));
  }
  if (!inputs.withholds_advice() && report.verdict != cost::Advice::withheld) {
    if (!report.qualifications.empty()) {
      finding.claim += ", " + join(report.qualifications);
    } else if (!sources.empty()) {
      finding.claim += fmt::format(", on {} speeds", join(sources, " and "));
    }
  }
  if (!report.warnings.empty())
    finding.caveats.push_back("the estimate has " + counted(report.warnings.size(), "warning"));
  const auto is_price = [](const cost::Assumption& each) {
    return each.key.ends_with("hourly_cost") && each.value != 0;
  };
  if (std::ranges::any_of(report.assumed, is_price))
    finding.caveats.emplace_back("an hourly price is a default, not one that was entered");
  if (inputs.costs.size() > 1)
    finding.caveats.push_back(
        fmt::format("the figure is from {}, the first of {} estimates", report.name, inputs.costs.size()));
  return finding;
}

}  // namespace accelbench::report
