// What the work costs on one offer, and how long it takes.
#pragma once

#include <cmath>

#include "analysis/cost/offer.hpp"

namespace accelbench::cost {

/// The expected course of a job on machines that are taken away at random.
struct SpotRun {
  double interval_minutes = 0;  ///< of work between saves
  double best_interval_minutes = 0;
  double preemptions = 0;
  double saving_hours = 0;
  double lost_hours = 0;  ///< work and saves that a preemption cut short
  double restart_hours = 0;
  double waiting_hours = 0;  ///< not billed
};

/// Exact for Poisson preemptions, which also strike saves and restarts. May be infinite.
SpotRun expected_spot_run(const Terms& terms, double work_hours);

struct Reservation {
  double terms = 0;
  double commitment = 0;  ///< over all of them
  double break_even_use = 0;
};

/// In dollars.
struct Breakdown {
  double accelerators = 0;
  double power = 0;
  double migration = 0;
  double validation = 0;
  double engineering = 0;
  double storage = 0;
  double egress = 0;
  double interconnect = 0;
  double queue = 0;
  double contingency = 0;

  double total() const;
};

/// A year's total in three parts, and as its buyer's cash sees it.
struct YearBill {
  double tuning = 0;
  double serving = 0;
  double one_off = 0;
  double up_front = 0;        ///< the one-off costs and any purchase
  double monthly = 0;         ///< all else but depreciation
  double tuning_devices = 0;  ///< that must run at once, if the runs overlap
};

/// The replicas that serve all year.
struct Deployment {
  double replicas = 0;
  double billed_devices = 0;
  double use = 0;           ///< the share of their capacity that the demand takes
  double billed_share = 1;  ///< of the year; a spot machine is not billed while it is away
};

struct Bill : Breakdown {
  double billed_hours = 0;  ///< of one job or one run of a year, as the next and `spot` are
  double wall_hours = 0;
  std::optional<YearBill> year;
  std::optional<Deployment> deployment;
  std::optional<SpotRun> spot;
  std::optional<Reservation> reservation;
};

struct BillItem {
  const char* name;
  double Breakdown::* dollars;
};

inline constexpr std::array<BillItem, 10> kBillItems{{
    {"accelerators", &Breakdown::accelerators},
    {"power", &Breakdown::power},
    {"migration", &Breakdown::migration},
    {"validation", &Breakdown::validation},
    {"engineering", &Breakdown::engineering},
    {"storage", &Breakdown::storage},
    {"egress", &Breakdown::egress},
    {"interconnect", &Breakdown::interconnect},
    {"queue", &Breakdown::queue},
    {"contingency", &Breakdown::contingency},
}};

/// The allowance keeps exactly one term, or one replica's load, from starting a second by rounding.
inline double rounded_up(double count) { return std::ceil(count * (1 - 1e-12)); }

/// Factors of the offer's two rates.
struct Speeds {
  double tuning = 1;
  double serving = 1;
};

Bill bill_for(const Offer& offer, const Demand& demand, const Speeds& speeds = {});

/// Charges a year to `bill`, which has the hours of one tuning run.
void charge_year(const Offer& offer, const Demand& demand, double serving_speed, Bill& bill);
/// `runs` multiplies what each run pays.
void charge_extras(const Terms& terms, double runs, double running_hours, double stored_hours, Bill& bill);
/// Of one owned device.
double yearly_depreciation(const Terms& terms);
double hourly_power_cost(const Terms& terms);

/// How long the offer's billed devices take to serve so many tokens, with replicas packed into its nodes.
double serving_hours(const Offer& offer, double output_tokens, double speed);
Deployment deployment_for(const Offer& offer, const Demand& demand, double speed);
/// While the devices are kept busy, and without extras.
double cost_per_million_output_tokens(const Offer& offer);

}  // namespace accelbench::cost
