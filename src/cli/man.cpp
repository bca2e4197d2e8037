// `man`: the manual page, written from the commands' definitions.
#include <algorithm>
#include <ctime>

#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "cli/outputs.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

constexpr std::string_view kManOpening = R"roff(.SH SYNOPSIS
.B accelbench
.I command
.RI [ options ]
.br
.B accelbench
.BR \-\-help " | " \-\-version
.SH DESCRIPTION
A table goes to stdout, and logs and progress to stderr.
An option's default is in brackets.
.SH COMMANDS
)roff";

constexpr std::string_view kManClosing = R"roff(.SH EXIT STATUS
.TP
.B 0
Done, or the check passed
.TP
.B 1
The check failed, or training diverged
.TP
.B 2
Bad usage, bad input, or runs that are not comparable
.TP
.B 3
The run failed: out of memory, a full disk, a wrong kernel, a lost rank
.TP
.B 4
Inconclusive
.TP
.BI 128+ N
Stopped by signal
.I N
.SH FILES
These are under the prefix of the installation, such as /usr or /usr/local.
.TP
.I share/accelbench/configs
Reference curves, recipes and examples
.TP
.I share/doc/accelbench
The full manual, starting at README.md
.SH EXAMPLES
Train on this machine, and judge the run against the shipped reference:
.PP
.EX
accelbench convergence \-\-output mine.json
accelbench compare \-\-strict \e
    /usr/share/accelbench/configs/reference/convergence.json mine.json
.EE
)roff";

/// Text that roff prints as it is, even at the start of a line.
std::string roff_text(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text)
    escaped += c == '\\'   ? "\\e"
               : c == '-'  ? "\\-"
               : c == '\'' ? "\\(aq"
               : c == '`'  ? "\\(ga"
                           : std::string(1, c);
  return escaped;
}

std::string roff_bold(std::string_view text) { return fmt::format("\\fB{}\\fR", roff_text(text)); }

std::string man_entry(const Option& option) {
  std::vector<std::string> term;
  if (option.takes != Option::Takes::positional) term.push_back(roff_bold(join(spellings(option))));
  if (option.takes != Option::Takes::flag)
    term.push_back(fmt::format("\\fI{}\\fR", roff_text(option.value_name)));
  if (takes_several(option)) term.emplace_back("...");
  return fmt::format(".TP\n{}\n{}\n", join(term, " "), roff_text(option.help));
}

/// Options that `first` also has are only named, since several commands share dozens with it.
std::string man_section(const Command& command, const Command& first) {
  std::string entries;
  std::vector<std::string> shared;
  for (const Option& option : command.options) {
    const std::string entry = man_entry(option);
    if (&command != &first && std::ranges::count(first.options, entry, man_entry) > 0) {
      shared.push_back(roff_bold(spellings(option).front()));
    } else {
      entries += entry;
    }
  }
  if (!shared.empty())
    entries += fmt::format(".PP\nAs for {}:\n{}.\n", roff_bold(first.name), join(shared, ",\n"));
  return fmt::format(".SS accelbench {}\n{}.\n{}", command.name, roff_text(command.summary), entries);
}

/// Today's, unless a reproducible build sets another.
std::string man_date() {
  const char* epoch = std::getenv("SOURCE_DATE_EPOCH");
  const std::time_t seconds = parse_integer(epoch == nullptr ? "" : epoch).value_or(std::time(nullptr));
  return utc_timestamp(seconds).substr(0, 10);
}

int run_man(const Arguments& /*arguments*/) {
  const std::vector<Command> commands = all_commands();
  std::string page =
      fmt::format(".TH ACCELBENCH 1 {} \"accelbench {}\"\n.nh\n.ad l\n.SH NAME\naccelbench \\- {}\n{}",
                  man_date(), build_info().version, roff_text(kProgramSummary), kManOpening);
  for (const Command& command : commands) page += man_section(command, commands.front());
  Outputs().finish(fmt::format("{}{}", page, kManClosing));
  return kExitOk;
}

}  // namespace

Command man_command() { return {"man", "Print the manual page, for `man -l -`", {}, run_man}; }

}  // namespace accelbench
