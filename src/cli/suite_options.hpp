// What `discover` and `run` share: where entries come from, and which are chosen.
#pragma once

#include "analysis/suite/secrets.hpp"
#include "analysis/suite/selection.hpp"
#include "cli/options.hpp"

namespace accelbench {

struct SelectionOptions : Options {
  std::vector<std::string> tags;
  std::string models;

  explicit SelectionOptions(std::string default_tags);
  suite::Catalogue catalogue() const;
};

/// Throws BadInput if a case's script or tool is missing, or its workload would refuse its options on any
/// device. Each case's number of devices must be settled. Fills in `input_paths` and `job`.
void check_cases(std::vector<suite::Case>& cases);

/// An error may quote an entry or a tag, secrets and all.
template <typename Settings, int (*command)(const Settings&)>
int with_masked_errors(const Settings& options) {
  try {
    return command(options);
  } catch (const BadInput& error) {
    throw BadInput(suite::masked(error.what()));
  }
}

}  // namespace accelbench
