// The files that a run reads, so that a resumed suite can tell whether its figures still stand.
#pragma once

#include <set>

#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

/// For each file or folder, a text that changes when it does.
using Stamps = std::map<std::string, std::string>;

struct InputFinder {
  std::filesystem::path results_folder;
  /// The catalogues, outputs and scripts, as absolute paths. They are no input merely by lying in a folder.
  std::set<std::filesystem::path> suite_files;

  /// A workload's `input_paths`. For a script: itself, what its arguments, variables and text name, and the
  /// rest of its folder, unless the suite works there too.
  Stamps stamps(const Case& run) const;
};

/// Leaves out what a run changed itself, which is its output.
Stamps unchanged_stamps(Stamps before, const Stamps& after);
/// Why `earlier` no longer holds, or nothing.
std::string changed_input(const Stamps& earlier, const Stamps& now);

}  // namespace accelbench::suite
