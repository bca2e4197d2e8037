// The subcommands, each in a file of its own.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace accelbench {

inline constexpr const char* kProgramSummary =
    "How fast an accelerator fine-tunes an LLM, and whether it learns the same thing as another";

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
Command completions_command();
Command man_command();

/// In the order of --help.
std::vector<Command> all_commands();

/// As they are typed: the name, then any alias. A positional's name has no dashes.
std::vector<std::string> spellings(const Option& option);

}  // namespace accelbench
