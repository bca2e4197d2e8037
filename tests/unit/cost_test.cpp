// The arithmetic of `cost`, against figures that are worked out here.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "analysis/cost/pricing.hpp"

namespace accelbench::cost {
namespace {

/// Ten devices at one sample a second each.
Offer ten_devices(const Terms& terms, PricingKind pricing = PricingKind::on_demand) {
  return {.name = "a", .rate = {.samples_per_s = 1}, .devices = 10, .pricing = pricing, .terms = terms};
}

/// A job that takes those ten devices so long.
Demand job_of_hours(double hours) { return {{hours * 36'000}}; }

constexpr Terms kTwoMonthsReserved{.hourly_cost = 2, .discount = 0.25, .term_months = 2};

TEST(Bill, AReservedOfferPaysForEveryTermThatItStarts) {
  struct Case {
    double hours;
    double minimum_spend;
    std::optional<double> idle_share;
    double total;
    double commitment;
    double break_even_use;
  };
  // A term is 1460 h x 10 devices x $1.50.
  for (const Case& known : {Case{1000, 0, {}, 21'900, 21'900, 0.75},
                            {1460, 0, {}, 21'900, 21'900, 0.75},
                            {1461, 0, {}, 43'800, 43'800, 0.75},
                            {1000, 26'280, {}, 26'280, 26'280, 0.9},
                            {1000, 0, 0.0, 15'000, 21'900, 0.75},
                            {1000, 0, 0.2, 18'750, 21'900, 0.75},
                            {1000, 0, 0.9, 21'900, 21'900, 0.75}}) {
    Offer offer = ten_devices(kTwoMonthsReserved, PricingKind::reserved);
    offer.terms.minimum_spend = known.minimum_spend;
    offer.terms.idle_share = known.idle_share.value_or(0);
    offer.shares_term = known.idle_share.has_value();
    const CostReport report = price({.demand = job_of_hours(known.hours), .offers = {offer}});
    EXPECT_DOUBLE_EQ(report.offers[0].total_cost, known.total);
    EXPECT_DOUBLE_EQ(report.offers[0].reservation->commitment, known.commitment);
    EXPECT_DOUBLE_EQ(report.offers[0].reservation->break_even_use, known.break_even_use);
    EXPECT_EQ(report.warnings.size(), known.total < known.commitment ? 1U : 0U);
  }
}

TEST(Spot, AJobWithOneSaveTakesItsTwoStretches) {
  // One preemption an hour and a restart of half an hour. The stretches are 1 + 0.1 h and 0.5 h long.
  const SpotRun run = expected_spot_run({.preemptions_per_hour = 1,
                                         .restart_minutes = 30,
                                         .reacquire_minutes = 15,
                                         .checkpoint_seconds = 360,
                                         .checkpoint_interval_minutes = 60},
                                        1.5);
  const double setbacks = 2.0041660 + 0.6487213;  // e^1.1 - 1 and e^0.5 - 1
  EXPECT_DOUBLE_EQ(run.saving_hours, 0.1);
  EXPECT_NEAR(run.lost_hours, setbacks - 1.6, 1e-6);
  EXPECT_NEAR(run.restart_hours, setbacks * 0.6487213, 1e-6);
  EXPECT_NEAR(run.preemptions, setbacks * 1.6487213, 1e-6);
  EXPECT_NEAR(run.waiting_hours, setbacks * 1.6487213 / 4, 1e-6);
}

/// Five hours of work, event by event: the hours billed, the hours lost, and the preemptions. A save takes
/// 0.05 h, a restart 0.5 h, and a preemption comes every 2 h on average.
std::array<double, 3> simulate_spot_job(std::mt19937_64& generator, double interval) {
  std::exponential_distribution<double> gap(0.5);
  double clock = 0;
  double lost = 0;
  double preemptions = 0;
  double next_preemption = gap(generator);
  bool needs_restart = false;
  for (double work = 5; work > 0;) {
    const double length = needs_restart ? 0.5 : work <= interval ? work : interval + 0.05;
    if (clock + length > next_preemption) {
      if (!needs_restart) lost += next_preemption - clock;
      clock = next_preemption;
      next_preemption += gap(generator);
      preemptions += 1;
      needs_restart = true;
    } else {
      clock += length;
      if (!needs_restart) work -= interval;
      needs_restart = false;
    }
  }
  return {clock, lost, preemptions};
}

TEST(Spot, TheExpectationsMatchASimulation) {
  std::mt19937_64 generator(1);
  for (const double minutes : {0, 135, 999}) {
    const Terms terms{.hourly_cost = 1,
                      .preemptions_per_hour = 0.5,
                      .restart_minutes = 20,
                      .restore_seconds = 600,
                      .reacquire_minutes = 45,
                      .checkpoint_seconds = 180,
                      .checkpoint_interval_minutes = minutes};
    const Bill bill = bill_for(ten_devices(terms, PricingKind::spot), job_of_hours(5));
    std::array<std::vector<double>, 3> samples;
    for (int job = 0; job < 20'000; ++job) {
      const auto found =
          simulate_spot_job(generator, (minutes > 0 ? minutes : bill.spot->best_interval_minutes) / 60);
      for (size_t i = 0; i < 3; ++i) samples[i].push_back(found[i]);
    }
    const std::array expected{bill.billed_hours, bill.spot->lost_hours, bill.spot->preemptions};
    for (size_t i = 0; i < 3; ++i)
      EXPECT_NEAR(expected[i], mean(samples[i]), 4 * std::sqrt(variance_of_mean(samples[i])));
    EXPECT_DOUBLE_EQ(bill.total(), bill.billed_hours * 10);
    EXPECT_DOUBLE_EQ(bill.wall_hours, bill.billed_hours + 0.75 * bill.spot->preemptions);
  }
}

TEST(Spot, TheDefaultIntervalBeatsItsNeighbours) {
  for (const auto& [rate, seconds] : {std::pair(0.5, 180.0), {1e-4, 2}, {2, 3600}}) {
    const double best = expected_spot_run({.preemptions_per_hour = rate, .checkpoint_seconds = seconds}, 1000)
                            .interval_minutes /
                        60;
    const auto slowdown = [&](double hours) { return std::expm1(rate * (hours + seconds / 3600)) / hours; };
    EXPECT_LT(slowdown(best), slowdown(best * 0.999));
    EXPECT_LT(slowdown(best), slowdown(best * 1.001));
  }
}

VersusBaseline versus_two_dollars_an_hour(const Offer& offer, double hours) {
  return *price({.demand = job_of_hours(hours), .offers = {ten_devices({.hourly_cost = 2}), offer}})
              .offers[1]
              .versus_baseline;
}

TEST(BreakEven, AReservedTermCrossesNearestTheJob) {
  // A term costs what 1095 h do on demand, and a second term starts after 1460 h.
  for (const auto& [hours, crossing] : {std::pair(1000.0, 1095.0), {1400, 1460}}) {
    const VersusBaseline found =
        versus_two_dollars_an_hour(ten_devices(kTwoMonthsReserved, PricingKind::reserved), hours);
    EXPECT_NEAR(*found.break_even_volume->samples / 36'000, crossing, 1e-6);
    EXPECT_EQ(found.break_even_volume->cheaper, crossing == 1095 ? Side::above : Side::below);
    EXPECT_NEAR(*found.payback_hours, 1095, 1e-6);
    EXPECT_NEAR(*found.break_even_hourly_cost, hours * 2 / 1460 / 0.75, 1e-9);
  }
}

TEST(BreakEven, NoPriceBreaksEvenWhenTheExtrasAloneCostMore) {
  const auto price_with = [](double migration_cost) {
    return versus_two_dollars_an_hour(ten_devices({.hourly_cost = 1, .migration_cost = migration_cost}), 1000)
        .break_even_hourly_cost;
  };
  EXPECT_NEAR(*price_with(19'000), 0.1, 1e-9);
  EXPECT_FALSE(price_with(20'001));
}

TEST(CostReport, EveryKeyThatIsWrittenIsReadBack) {
  CostConfig config{
      .demand = job_of_hours(1000),
      .workload = {find_model("tiny"), 100},
      .offers = {ten_devices({.hourly_cost = 1.9}), ten_devices(kTwoMonthsReserved, PricingKind::reserved),
                 ten_devices({.hourly_cost = 1, .preemptions_per_hour = 0.1, .checkpoint_seconds = 60},
                             PricingKind::spot)},
      .convergence = {Verdict::pass, "fine", {"verdict.json"}, {{"h100", "bf16"}}},
      .assumed = {{"num_epochs", 1}}};
  config.offers[2].name = "spot";
  config.offers[2].rate = {RateSource::measured, "spot.json", 1, 100, Interval{0.9, 1.1}, 5};
  const Json written = cost_report_json(price(config));
  Json again = cost_report_json(read_cost_report(written, "cost.json"));
  again["generated_at"] = written["generated_at"];
  EXPECT_EQ(written["recommended"], "spot");
  EXPECT_EQ(again, written);
}

}  // namespace
}  // namespace accelbench::cost
