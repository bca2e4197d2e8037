// Every offer priced and ranked, and whether one can be recommended.
#pragma once

#include <numeric>

#include "analysis/cost/config.hpp"

namespace accelbench::cost {

/// Throws BadInput if an offer would, in effect, never finish.
CostReport price(const CostConfig& config);

/// Totals nearer than this share are equal but for rounding.
inline constexpr double kEqualTotals = 1e-12;

/// Whether two rates come from one file, and so err together.
bool share_a_file(const Rate& a, const Rate& b);

/// Whether all that was measured of the two offers comes from the same files.
bool err_together(const OfferCost& a, const OfferCost& b);

/// What `own` saves over `other`, without the break-even figures.
VersusBaseline saving_over(const OfferCost& other, const OfferCost& own);

/// Adds those. The volume is the crossing nearest the job's, from a billionth of it to a billion times it.
void add_break_even(const Offer& offer, const Offer& baseline, const Demand& demand, VersusBaseline& versus);

/// How far each input, a step up or down, moves the lead of the cheapest offer, or the total of a lone one,
/// and where it flips the ranking. The largest swing comes first, and inputs that do neither are left out.
std::vector<Sensitivity> rank_inputs(const CostConfig& config, const std::vector<size_t>& ranked);

/// The point between `low`, where `holds` is true, and `high`, where it is false.
double boundary(double low, double high, const auto& holds) {
  for (int halving = 0; halving < 100; ++halving) {
    const double middle = std::midpoint(low, high);
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

/// Gives the report its verdict, the sentence for it, and its exit code. `ranked` has the places of the
/// offers, the cheapest first.
void advise(const CostConfig& config, const std::vector<size_t>& ranked, CostReport& report);

}  // namespace accelbench::cost
