// The row of a searched plan that an offer means.
#pragma once

#include "analysis/cost/config_object.hpp"

namespace accelbench::cost {

struct PlanRow {
  Fields fields;
  std::optional<int64_t> row;  ///< from 1; nothing for a plan of one set-up
};

/// The offer's `row`, or the fastest that has its `accelerator`, `devices` and `network`. Throws BadInput if
/// there is none, or if the rows that are left differ in one of those.
PlanRow choose_plan_row(const ConfigObject& offer, const std::string& name, const Fields& plan,
                        const std::string& path);

}  // namespace accelbench::cost
