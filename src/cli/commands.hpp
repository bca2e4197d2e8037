// The commands, each in a file of its own.
#pragma once

#include <memory>

#include "cli/options.hpp"

namespace accelbench {

struct CommandInfo {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< each follows "accelbench NAME"
  /// Whether it goes through run_on_ranks, which then reports a bad value.
  bool runs_on_ranks = false;
};

struct Command : CommandInfo {
  /// `action` gets a Settings that is made of `arguments`. It returns the exit code, or throws BadInput or
  /// RunFailed.
  template <typename Settings, typename... Arguments>
  Command(CommandInfo info, int (*action)(Settings&), Arguments... arguments) : CommandInfo(std::move(info)) {
    const auto settings = std::make_shared<std::remove_const_t<Settings>>(arguments...);
    options = settings;
    run = [settings, action] { return action(*settings); };
  }

  std::shared_ptr<Options> options;
  std::function<int()> run;
};

Command throughput_command();
Command convergence_command();
Command record_command();
Command score_command();
Command import_command();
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
inline std::vector<Command> all_commands() {
  return {throughput_command(), convergence_command(), record_command(), score_command(),
          import_command(),     compare_command(),     plan_command(),   cost_command(),
          report_command(),     doctor_command(),      probe_command(),  run_suite_command(),
          discover_command(),   completions_command(), man_command()};
}

std::string program_help();
std::string command_help(const Command& command);

}  // namespace accelbench
