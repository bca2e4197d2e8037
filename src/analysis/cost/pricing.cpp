#include "analysis/cost/pricing.hpp"

#include <algorithm>

#include "analysis/phrasing.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Beyond this a double no longer holds cents.
constexpr double kLargestFigure = 1e13;

ServingCost serving_cost(const Offer& offer, const Bill& bill, serving::Statistic statistic) {
  const serving::Point& point = offer.serving->point;
  return {.file = offer.serving->file,
          .precision = point.precision,
          .load = load_text(point) + (bill.year && point.prefill_tokens_per_sec ? ", with its prompt" : ""),
          .devices = point.devices,
          .output_tokens_per_sec = *point.output_tokens_per_sec,
          .ttft_ms = point.ttft_ms.at(statistic),
          .tpot_ms = point.tpot_ms.at(statistic),
          .cost_per_million_output_tokens = cost_per_million_output_tokens(offer),
          .deployment = bill.deployment};
}

void add_intervals(const Offer& offer, const Demand& demand, OfferCost& cost) {
  if (!offer.rate.spread && !offer.serving) return;
  const Interval tuning = offer.rate.spread.value_or(Interval{1, 1});
  const Interval serving = offer.serving ? offer.serving->point.spread() : Interval{1, 1};
  const Bill if_slow = bill_for(offer, demand, {tuning.low, serving.low});
  const Bill if_fast = bill_for(offer, demand, {tuning.high, serving.high});
  cost.total_interval = {if_fast.total(), if_slow.total()};
  if (if_slow.wall_hours > if_fast.wall_hours)
    cost.wall_hours_interval = {if_fast.wall_hours, if_slow.wall_hours};
}

void add_unit_costs(const Bill& bill, const Size& run, double runs, OfferCost& cost) {
  const double per_run = bill.year ? bill.year->tuning / runs : bill.total();
  if (run.samples) cost.cost_per_million_samples = per_run / *run.samples * 1e6;
  if (run.tokens) cost.cost_per_million_tokens = per_run / *run.tokens * 1e6;
  if (run.tokens && !bill.year)
    cost.tokens_per_sec_per_dollar_hour = *run.tokens / kSecondsPerHour / (bill.accelerators + bill.power);
}

OfferCost price_offer(const Offer& offer, const CostConfig& config) {
  const Demand& demand = config.demand;
  const Bill bill = bill_for(offer, demand);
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
                 .billed_hours = bill.billed_hours,
                 .breakdown = bill,
                 .year = bill.year,
                 .spot = bill.spot,
                 .reservation = bill.reservation};
  if (offer.pricing == PricingKind::owned) {
    cost.purchase_cost = offer.terms.purchase_cost;
  } else {
    cost.hourly_cost = offer.terms.hourly_cost * (1 - offer.terms.discount);
  }
  if (bill.billed_hours > 0) cost.wall_hours = bill.wall_hours;
  if (offer.serving) cost.serving = serving_cost(offer, bill, config.limit.statistic);
  add_intervals(offer, demand, cost);
  add_unit_costs(bill, offer.rate.size_of(demand.run), demand.runs, cost);
  return cost;
}

PricedJob priced_job(const CostConfig& config) {
  const Demand& demand = config.demand;
  const Workload& workload = config.workload;
  const Offer& baseline = config.offers[config.baseline];
  PricedJob job{baseline.rate.size_of(demand.run), demand.run.unit, workload.label(), workload.seq_len,
                workload.lora.has_value()};
  if (demand.is_year && demand.tunes()) job.runs_per_month = demand.runs / kMonthsPerYear;
  if (!demand.serves()) return job;
  PricedServing& serving =
      job.serving.emplace(PricedServing{workload_text(baseline.serving->point), config.limit});
  if (demand.is_year) {
    serving.output_tokens_per_month = demand.output_tokens / kMonthsPerYear;
  } else {
    serving.output_tokens = demand.output_tokens;
  }
  return job;
}

}  // namespace

bool share_a_file(const Rate& a, const Rate& b) {
  return !a.file.empty() && !b.file.empty() && a.row == b.row && same_file(a.file, b.file);
}

bool err_together(const OfferCost& a, const OfferCost& b) {
  if (!a.serving || !b.serving) return share_a_file(a.rate, b.rate);
  return same_file(a.serving->file, b.serving->file) &&
         (share_a_file(a.rate, b.rate) || (a.rate.file.empty() && b.rate.file.empty()));
}

VersusBaseline saving_over(const OfferCost& other, const OfferCost& own) {
  const double dollars = other.total_cost - own.total_cost;
  VersusBaseline saving{.savings_usd = dollars, .savings_pct = 100 * (dollars / other.total_cost)};
  const Interval theirs = other.total_interval.value_or(Interval{other.total_cost, other.total_cost});
  const Interval ours = own.total_interval.value_or(Interval{own.total_cost, own.total_cost});
  if (err_together(own, other) && own.total_interval) {
    const auto [low, high] = std::ranges::minmax({dollars, theirs.high - ours.high, theirs.low - ours.low});
    saving.savings_interval = {low, high};
  } else if (own.total_interval || other.total_interval) {
    saving.savings_interval = {theirs.low - ours.high, theirs.high - ours.low};
  }
  return saving;
}

CostReport price(const CostConfig& config) {
  const Offer& baseline = config.offers[config.baseline];
  CostReport report{.baseline = baseline.name,
                    .job = priced_job(config),
                    .convergence = config.convergence,
                    .excluded = config.excluded,
                    .assumed = config.assumed,
                    .warnings = config.warnings,
                    .has_script_keys = config.has_script_keys};
  std::vector<OfferCost>& costs = report.offers;
  for (const Offer& offer : config.offers) costs.push_back(price_offer(offer, config));
  std::vector<size_t> ranked;
  for (size_t i = 0; i < costs.size(); ++i) {
    ranked.push_back(i);
    costs[i].rank = 1 + std::ranges::count_if(costs, [&](const OfferCost& other) {
                      return other.total_cost < costs[i].total_cost * (1 - kEqualTotals);
                    });
    if (i == config.baseline) continue;
    costs[i].versus_baseline = saving_over(costs[config.baseline], costs[i]);
    add_break_even(config.offers[i], baseline, config.demand, *costs[i].versus_baseline);
  }
  std::ranges::stable_sort(ranked, {}, [&](size_t i) { return costs[i].rank; });
  advise(config, ranked, report);
  report.sensitivity = rank_inputs(config, ranked);
  for (const OfferCost& cost : costs) {
    if (!cost.reservation || cost.reservation->commitment <= cost.breakdown.accelerators * (1 + kEqualTotals))
      continue;
    report.warnings.push_back(fmt::format(
        "{}: the {} bears {} of a commitment of {}; {} must bear the rest", cost.name,
        cost.year ? "year" : "job", dollar_text(cost.breakdown.accelerators),
        dollar_text(cost.reservation->commitment), cost.year ? "later years or other work" : "other work"));
  }
  return report;
}

}  // namespace accelbench::cost
