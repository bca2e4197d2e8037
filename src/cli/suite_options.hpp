// What `discover` and `run` share: where entries come from, and which are chosen.
#pragma once

#include <vector>

#include "accelbench/error.hpp"
#include "analysis/suite/masking.hpp"
#include "analysis/suite/selection.hpp"
#include "cli/arguments.hpp"

namespace accelbench {

std::vector<Option> selection_options(const std::string& default_tags);

suite::Catalogue catalogue_from(const Arguments& arguments);

/// Throws BadInput if a case's script is missing, or its workload would refuse its options on any device.
/// Each case's number of devices must be settled. Fills in each workload's `input_paths`.
void check_cases(std::vector<suite::Case>& cases);

/// An error may quote an entry or a tag, secrets and all.
template <int (*command)(const Arguments&)>
int with_masked_errors(const Arguments& arguments) {
  try {
    return command(arguments);
  } catch (const BadInput& error) {
    throw BadInput(suite::masked(error.what()));
  }
}

}  // namespace accelbench
