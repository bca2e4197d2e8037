// A decision as a program and a terminal each want it.
#pragma once

#include <string>

#include "analysis/cost/pricing.hpp"

namespace accelbench::cost {

Json decision_json(const Study& study, const Decision& decision);
std::string decision_table(const Study& study, const Decision& decision);

}  // namespace accelbench::cost
