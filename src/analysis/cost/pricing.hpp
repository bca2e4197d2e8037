// Every offer priced and ranked, and whether one can be recommended.
#pragma once

#include "analysis/cost/config.hpp"
#include "analysis/cost/cost_report.hpp"

namespace accelbench::cost {

/// Throws BadInput if an offer would, in effect, never finish.
CostReport price(const CostConfig& config);

/// Totals nearer than this share are equal but for rounding.
inline constexpr double kEqualTotals = 1e-12;

struct PricedOffer {
  Offer offer;
  Bill bill;
  Bill if_slow;  ///< at the low end of the rate's interval, or as `bill` if it has none
  Bill if_fast;
};

struct Saving {
  double dollars = 0;
  double share = 0;  ///< of the other offer's total
  std::optional<Interval> interval;
};

/// What `own` saves over `other`.
Saving saving_over(const PricedOffer& other, const PricedOffer& own);

/// Gives the report its verdict, the sentence for it, and its exit code. `ranked` has the cheapest first.
void advise(const CostConfig& config, const std::vector<const PricedOffer*>& ranked, CostReport& report);

}  // namespace accelbench::cost
