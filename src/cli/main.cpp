// Parses the command line, runs one command, and turns its errors into exit codes.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "util/embedded.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

int run_command(const Command& command, const std::vector<std::string>& arguments) {
  Options& options = *command.options;
  options.read_command_line(command.name, arguments);
  if (options.has("help")) return print_text(command_help(command));
  options.read_config();
  options.store();
  if (options.quiet) log_warnings_only();
  if (!command.runs_on_ranks) options.require_valid();
  return command.run();
}

int run_program(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    std::fputs(program_help().c_str(), stderr);
    return kExitBadInput;
  }
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h") return print_text(program_help());
  if (first == "--version") {
    const BuildInfo build = build_info();
    return print_text(
        fmt::format("accelbench {} (commit {}, {} build)\n", build.version, build.commit, build.backend));
  }
  std::vector<std::string> names{"--help", "--version"};
  for (const Command& command : all_commands()) {
    if (command.name == first) return run_command(command, {arguments.begin() + 1, arguments.end()});
    names.push_back(command.name);
  }
  throw BadInput(fmt::format("{} is not a command; see `accelbench --help`.{}", in_quotes(first),
                             suggestion(first, names)));
}

/// Otherwise the next file to be opened would take its place, and get the messages. Writes still fail.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace
}  // namespace accelbench

int main(int argc, char** argv) {
  using namespace accelbench;
  // A closed pipe or a file-size limit must be an error that can be reported, with the result saved.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  occupy_closed_streams();
  try {
    return run_program({argv + std::min(argc, 1), argv + argc});
  } catch (const BadInput& error) {
    log_error(error.what());
    return kExitBadInput;
  } catch (const std::bad_alloc&) {
    log_error("out of memory");
  } catch (const std::exception& error) {
    log_error(error.what());
  }
  return kExitRunFailed;
}
