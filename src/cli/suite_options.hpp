// What `discover` and `run` share: where entries come from, and which are chosen.
#pragma once

#include <vector>

#include "analysis/suite/selection.hpp"
#include "cli/arguments.hpp"

namespace accelbench {

std::vector<Option> selection_options(const std::string& default_tags);

suite::Catalogue catalogue_from(const Arguments& arguments);

/// Throws BadInput if a case's script is missing, or its workload would refuse its options on any device.
/// Each case's number of devices must be settled.
void check_cases(const std::vector<suite::Case>& cases);

}  // namespace accelbench
