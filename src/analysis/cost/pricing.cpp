#include "analysis/cost/pricing.hpp"

#include <algorithm>

#include "analysis/phrasing.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Beyond this a double no longer holds cents.
constexpr double kLargestFigure = 1e13;

OfferCost price_offer(const Offer& offer, const Volume& volume) {
  const Bill bill = bill_for(offer, volume);
  if (!(bill.accelerators > 0 && bill.total() < kLargestFigure && bill.wall_hours < kLargestFigure)) {
    throw BadInput(fmt::format("the cost or time of {} is out of range; check the job's size, {}",
                               in_quotes(offer.name),
                               bill.spot ? "and whether a save or a restart can finish between preemptions"
                                         : "the rate and the prices"));
  }
  OfferCost cost{.name = offer.name,
                 .accelerator = offer.accelerator,
                 .pricing = offer.pricing,
                 .devices = offer.devices,
                 .billed_devices = offer.billed_devices(),
                 .rate = offer.rate,
                 .total_cost = bill.total(),
                 .wall_hours = bill.wall_hours,
                 .billed_hours = bill.billed_hours,
                 .breakdown = bill,
                 .spot = bill.spot,
                 .reservation = bill.reservation};
  if (const std::optional<Interval>& spread = offer.rate.spread) {
    const Bill if_slow = bill_for(offer, volume, spread->low);
    const Bill if_fast = bill_for(offer, volume, spread->high);
    cost.total_interval = {if_fast.total(), if_slow.total()};
    cost.wall_hours_interval = {if_fast.wall_hours, if_slow.wall_hours};
  }
  const auto [samples, tokens] = volume.at(offer.rate);
  if (samples) cost.cost_per_million_samples = bill.total() / *samples * 1e6;
  if (tokens) {
    cost.cost_per_million_tokens = bill.total() / *tokens * 1e6;
    cost.tokens_per_sec_per_dollar_hour = *tokens / kSecondsPerHour / (bill.accelerators + bill.power);
  }
  return cost;
}

}  // namespace

bool share_a_file(const Rate& a, const Rate& b) {
  return !a.file.empty() && !b.file.empty() && a.row == b.row && same_file(a.file, b.file);
}

VersusBaseline saving_over(const OfferCost& other, const OfferCost& own) {
  const double dollars = other.total_cost - own.total_cost;
  VersusBaseline saving{.savings_usd = dollars, .savings_pct = 100 * (dollars / other.total_cost)};
  const Interval theirs = other.total_interval.value_or(Interval{other.total_cost, other.total_cost});
  const Interval ours = own.total_interval.value_or(Interval{own.total_cost, own.total_cost});
  if (share_a_file(own.rate, other.rate) && own.total_interval) {
    const auto [low, high] = std::ranges::minmax({dollars, theirs.high - ours.high, theirs.low - ours.low});
    saving.savings_interval = {low, high};
  } else if (own.total_interval || other.total_interval) {
    saving.savings_interval = {theirs.low - ours.high, theirs.high - ours.low};
  }
  return saving;
}

CostReport price(const CostConfig& config) {
  const Volume& volume = config.volume;
  const Workload& workload = config.workload;
  const Offer& baseline = config.offers[config.baseline];
  CostReport report{.baseline = baseline.name,
                    .job = {volume.at(baseline.rate), volume.unit, workload.label(), workload.seq_len,
                            workload.lora.has_value()},
                    .convergence = config.convergence,
                    .assumed = config.assumed,
                    .warnings = config.warnings,
                    .has_script_keys = config.has_script_keys};
  std::vector<OfferCost>& costs = report.offers;
  for (const Offer& offer : config.offers) costs.push_back(price_offer(offer, volume));
  std::vector<size_t> ranked;
  for (size_t i = 0; i < costs.size(); ++i) {
    ranked.push_back(i);
    costs[i].rank = 1 + std::ranges::count_if(costs, [&](const OfferCost& other) {
                      return other.total_cost < costs[i].total_cost * (1 - kEqualTotals);
                    });
    if (i == config.baseline) continue;
    costs[i].versus_baseline = saving_over(costs[config.baseline], costs[i]);
    add_break_even(config.offers[i], baseline, volume, *costs[i].versus_baseline);
  }
  std::ranges::stable_sort(ranked, {}, [&](size_t i) { return costs[i].rank; });
  advise(config, ranked, report);
  report.sensitivity = rank_inputs(config.offers, volume, ranked.front());
  for (const OfferCost& cost : costs) {
    if (!cost.reservation || cost.reservation->commitment <= cost.breakdown.accelerators) continue;
    report.warnings.push_back(
        fmt::format("{}: the job bears {} of a commitment of {}; other work must bear the rest", cost.name,
                    dollar_text(cost.breakdown.accelerators), dollar_text(cost.reservation->commitment)));
  }
  return report;
}

}  // namespace accelbench::cost
