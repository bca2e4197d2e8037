#include "cli/commands.hpp"

namespace accelbench {

std::vector<Command> all_commands() {
  return {throughput_command(), convergence_command(), compare_command(),     plan_command(),
          cost_command(),       doctor_command(),      probe_command(),       discover_command(),
          run_suite_command(),  report_command(),      completions_command(), man_command()};
}

std::vector<std::string> spellings(const Option& option) {
  if (option.takes == Option::Takes::positional) return {option.name};
  if (option.alias.empty()) return {"--" + option.name};
  return {"--" + option.name, "--" + option.alias};
}

}  // namespace accelbench
