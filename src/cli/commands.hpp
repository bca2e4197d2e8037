// The subcommands, each in a file of its own.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace accelbench {

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Returns the exit code, or throws BadInput or RunFailed.
  int (*run)(const Arguments&);
};

Command throughput_command();
Command convergence_command();
Command compare_command();
Command report_command();
Command plan_command();
Command cost_command();
Command doctor_command();
Command probe_command();
Command discover_command();
Command run_suite_command();

}  // namespace accelbench
