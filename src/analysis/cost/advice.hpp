// Whether the cheapest offer can be recommended, and the sentence that says so.
#pragma once

#include <vector>

#include "analysis/cost/pricing.hpp"

namespace accelbench::cost {

/// Fills the decision's advice, reason, qualifications and exit code. `ranked` has the cheapest first.
void advise(const Study& study, const std::vector<const PricedOffer*>& ranked, Decision& decision);

}  // namespace accelbench::cost
