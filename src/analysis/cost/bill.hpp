// What a volume of work costs on one offer, and how long it takes.
#pragma once

#include <array>
#include <optional>

#include "analysis/cost/offer.hpp"
#include "analysis/cost/spot.hpp"

namespace accelbench::cost {

struct Reservation {
  double terms;
  double commitment;  ///< over all of them
  double break_even_use;
};

struct Bill {
  double billed_hours = 0;
  double wall_hours = 0;
  std::optional<SpotRun> spot;
  std::optional<Reservation> reservation;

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

struct BillItem {
  const char* name;
  double Bill::* dollars;
};

inline constexpr std::array<BillItem, 10> kBillItems{{
    {"accelerators", &Bill::accelerators},
    {"power", &Bill::power},
    {"migration", &Bill::migration},
    {"validation", &Bill::validation},
    {"engineering", &Bill::engineering},
    {"storage", &Bill::storage},
    {"egress", &Bill::egress},
    {"interconnect", &Bill::interconnect},
    {"queue", &Bill::queue},
    {"contingency", &Bill::contingency},
}};

/// `speed` multiplies the offer's rate.
Bill bill_for(const Offer& offer, const Volume& volume, double speed = 1);

}  // namespace accelbench::cost
