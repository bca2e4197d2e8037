// From tags to the runs that they ask for.
#pragma once

#include "analysis/suite/serving_job.hpp"

namespace accelbench::suite {

/// One run: an entry at one point of its sweep, with a tag's overrides applied.
struct Case : Entry {
  std::string entry_name;                          ///< `name` has the sweep's values appended to this
  std::string label;                               ///< the name, and any overrides, with secrets masked
  std::string stem;                                ///< how its files' names start; unique in a selection
  std::string entry_stem;                          ///< the same for the files that its entry's runs share
  std::vector<std::filesystem::path> input_paths;  ///< the files and folders that a workload's options name
  ServingJob job;  ///< what a serving entry's arguments ask for, once they are checked
};

/// A run's stem starts with this, and is longer only if two runs share it.
std::string plain_stem(const std::string& name);

/// Each selector is `TAG[:KEY[=VALUE]]...`, or several with commas between. Throws BadInput if one matches
/// nothing.
std::vector<Case> select_cases(const Catalogue& catalogue, const Strings& selectors);

}  // namespace accelbench::suite
