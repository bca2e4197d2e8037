// Where an offer and the baseline cost the same.
#pragma once

#include <optional>

#include "analysis/cost/offer.hpp"

namespace accelbench::cost {

struct Crossing {
  Volume volume;
  bool is_cheaper_above;
};

struct BreakEven {
  std::optional<Crossing> crossing;  ///< the nearest to the job's volume
  std::optional<double> price;       ///< of a device: by the hour, or to buy if the offer is owned
  std::optional<double> payback_hours;
};

/// Searches from a billionth of the volume to a billion times it.
BreakEven find_break_even(const Offer& offer, const Offer& baseline, const Volume& volume);

}  // namespace accelbench::cost
