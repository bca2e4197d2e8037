// What a volume of work costs on one offer, and how long it takes.
#pragma once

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

struct Bill : Breakdown {
  double billed_hours = 0;
  double wall_hours = 0;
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

/// `speed` multiplies the offer's rate.
Bill bill_for(const Offer& offer, const Volume& volume, double speed = 1);

}  // namespace accelbench::cost
