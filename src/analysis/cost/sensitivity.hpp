// Which input the answer depends on most.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cost/offer.hpp"

namespace accelbench::cost {

inline constexpr double kSensitivityStep = 0.1;

struct Sensitivity {
  std::optional<std::string> offer;  ///< nothing for the job's volume
  std::string input;
  double swing = 0;  ///< in dollars
  bool changes_cheapest = false;
};

/// How far each input, a step up or down, moves the lead of offers[cheapest], or the total of a lone offer.
/// The largest swing comes first, and inputs that move nothing are left out.
std::vector<Sensitivity> rank_inputs(const std::vector<Offer>& offers, const Volume& volume, size_t cheapest);

/// Whether two offers take their rates from one file, and so err together.
bool share_a_rate(const Offer& a, const Offer& b);

}  // namespace accelbench::cost
