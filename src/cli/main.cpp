// Parses the command line, runs one command, and turns its errors into exit codes.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "cli/outputs.hpp"
#include "util/embedded.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

void declare(CLI::App& app, const Option& option) {
  const std::string names = join(spellings(option), ",");
  if (option.takes == Option::Takes::flag) {
    app.add_flag(names)->description(option.help);
    return;
  }
  CLI::Option* declared = app.add_option(names)->description(option.help)->type_name(option.value_name);
  declared->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (takes_several(option)) declared->expected(1, -1)->allow_extra_args();
}

[[noreturn]] void refuse_word(const std::string& word, const std::string& what,
                              const std::vector<std::string>& choices, const std::string& help) {
  throw BadInput(fmt::format("{} is not {}; see `{} --help`.{}", in_quotes(word), what, help,
                             suggestion(word.substr(0, word.find('=')), choices)));
}

int run_command(const Command& command, const CLI::App& parsed) {
  Arguments arguments;
  std::vector<std::string> known;
  for (const Option& option : command.options) {
    const CLI::Option* found = parsed.get_option(known.emplace_back(spellings(option).front()));
    if (!found->empty()) arguments.set(option.name, found->results(), known.back());
  }
  for (const std::string& word : parsed.remaining()) {
    if (word != "--") refuse_word(word, "an option of " + command.name, known, "accelbench " + command.name);
  }
  arguments.merge_config(command.options);
  return command.run(arguments);
}

int run(int argc, char** argv) {
  const std::vector<Command> commands = all_commands();
  const BuildInfo build = build_info();
  CLI::App app(kProgramSummary, "accelbench");
  app.set_version_flag("--version", fmt::format("accelbench {} (commit {}, {} build)", build.version,
                                                build.commit, build.backend));
  app.allow_extras()->require_subcommand(0, 1);
  std::vector<std::string> names;
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(names.emplace_back(command.name), command.summary);
    for (const Option& option : command.options) declare(*subcommand, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    std::ostringstream text;
    app.exit(help_or_version, text);
    Outputs().finish(text.str());
    return kExitOk;
  } catch (const CLI::ParseError& error) {
    throw BadInput(error.what());
  }
  for (const std::string& word : app.remaining()) refuse_word(word, "a command", names, "accelbench");
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return run_command(command, *app.get_subcommand(command.name));
  }
  std::cerr << app.help();
  return kExitBadInput;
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
    return run(argc, argv);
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
