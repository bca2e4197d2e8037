// The tiles that a cost report fills.
#include "analysis/cost/wording.hpp"
#include "analysis/report/decision.hpp"

namespace accelbench::report {
namespace {

std::vector<std::string> cost_caveats(const Inputs& inputs) {
  const CostFile& report = inputs.costs.front();
  std::vector<std::string> caveats;
  for (const cost::RateSource source : {cost::RateSource::stated, cost::RateSource::projected}) {
    std::vector<std::string> names;
    for (const cost::OfferCost& offer : report.offers) {
      if (offer.rate.source == source) names.push_back(offer.name);
    }
    if (names.empty()) continue;
    const bool is_all = names.size() > 1 && names.size() == report.offers.size();
    caveats.push_back(fmt::format("the speed of {} is {}, not measured", is_all ? "every offer" : join(names),
                                  name_of(source)));
  }
  const auto is_price = [](const cost::Assumption& each) {
    return each.key.ends_with("hourly_cost") && each.value != 0;
  };
  if (std::ranges::any_of(report.assumed, is_price))
    caveats.emplace_back("an hourly price is a default, not one that was entered");
  const cost::OfferCost& best = *report.ranking().front();
  if (best.reservation && best.reservation->commitment > best.breakdown.accelerators + 1)
    caveats.push_back(fmt::format("{} is a commitment of {} in all, of which its total counts only a part",
                                  best.name, round_dollar_text(best.reservation->commitment)));
  if (best.year && best.purchase_cost)
    caveats.push_back(
        fmt::format("{} takes {} up front, and its total counts one year of the hardware's life", best.name,
                    round_dollar_text(best.year->up_front)));
  if (best.year && best.year->tuning_devices > static_cast<double>(best.billed_devices.value_or(0)))
    caveats.push_back(fmt::format("the runs on {} must overlap, and so need {} devices at once", best.name,
                                  cost::amount_text(best.year->tuning_devices)));
  if (inputs.costs.size() > 1)
    caveats.push_back(
        fmt::format("the figure is from {}, the first of {} estimates", report.name, inputs.costs.size()));
  return caveats;
}

}  // namespace

std::optional<Finding> cost_finding(const Inputs& inputs) {
  if (inputs.costs.empty()) return std::nullopt;
  const CostFile& report = inputs.costs.front();
  Finding finding{.caveats = cost_caveats(inputs)};
  if (inputs.withholds_advice() || report.verdict == cost::Advice::withheld) {
    finding.tone = Tone::caution;
    finding.figure = "Withheld";
    finding.detail = "The totals are no ground for a choice.";
    return finding;
  }
  const cost::OfferCost& best = *report.ranking().front();
  finding.figure = round_dollar_text(best.total_cost);
  finding.detail = fmt::format("{} {}", best.year ? total_heading(report) + " on" : "On", best.name);
  if (best.year && best.serving && report.job.tunes()) {
    finding.detail +=
        fmt::format(": {} to tune, {} to serve{}", round_dollar_text(best.year->tuning),
                    round_dollar_text(best.year->serving),
                    best.year->one_off > 0 ? ", " + round_dollar_text(best.year->one_off) + " once" : "");
  }
  finding.detail += ".";
  return finding;
}

std::optional<Finding> priced_speed_finding(const Inputs& inputs) {
  if (inputs.costs.empty() || !inputs.costs.front().job.tunes()) return std::nullopt;
  const auto [best, next] = contenders(inputs.costs.front());
  if (!best->wall_hours) return std::nullopt;
  const auto time_on = [](const cost::OfferCost& offer) {
    return fmt::format("{} ({}, {})", offer.name, counted(offer.devices, "device"), speed_source_text(offer));
  };
  Finding finding{.figure = cost::hours_text(*best->wall_hours),
                  .detail = "For a tuning run on " + time_on(*best)};
  if (next != nullptr && next->wall_hours)
    finding.detail += fmt::format(", against {} on {}", cost::hours_text(*next->wall_hours), time_on(*next));
  finding.detail += ".";
  return finding;
}

std::optional<Finding> priced_serving_finding(const Inputs& inputs) {
  if (inputs.costs.empty()) return std::nullopt;
  const auto [best, next] = contenders(inputs.costs.front());
  if (!best->serving) return std::nullopt;
  Finding finding{.figure = dollar_text(best->serving->cost_per_million_output_tokens),
                  .detail = "A million output tokens on " + best->name};
  if (next != nullptr && next->serving)
    finding.detail += fmt::format(", against {} on {}",
                                  dollar_text(next->serving->cost_per_million_output_tokens), next->name);
  finding.detail += ", with the devices busy.";
  if (const std::string latency = cost::latency_text(best->serving->ttft_ms, best->serving->tpot_ms);
      !latency.empty())
    finding.detail += " " + latency + ".";
  if (next != nullptr && next->serving && !best->serving->precision.empty() &&
      !next->serving->precision.empty() &&
      lowercase(best->serving->precision) != lowercase(next->serving->precision))
    finding.caveats.push_back(fmt::format("{} serves in {} and {} in {}, so their answers may differ",
                                          best->name, best->serving->precision, next->name,
                                          next->serving->precision));
  return finding;
}

}  // namespace accelbench::report
