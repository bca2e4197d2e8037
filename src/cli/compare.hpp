// What `report` shares with `compare`.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "cli/arguments.hpp"

namespace accelbench {

CompareSettings compare_settings_from(const Arguments& arguments);

}  // namespace accelbench
