// `man`: the manual page, written from the commands' definitions.
#include <algorithm>
#include <ctime>
#include <iomanip>

#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "cli/outputs.hpp"
#include "util/embedded.hpp"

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

std::string roff_bold(std::string_view text) { return concat("\\fB", roff_text(text), "\\fR"); }

std::string man_entry(const Option& option) {
  std::vector<std::string> term;
  if (option.takes != Option::Takes::positional) term.push_back(roff_bold(join(spellings(option))));
  if (option.takes != Option::Takes::flag)
    term.push_back(concat("\\fI", roff_text(option.value_name), "\\fR"));
  if (takes_several(option)) term.emplace_back("...");
  return concat(".TP\n", join(term, " "), "\n", roff_text(option.help), "\n");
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
    entries += concat(".PP\nAs for ", roff_bold(first.name), ":\n", join(shared, ",\n"), ".\n");
  return concat(".SS accelbench ", command.name, "\n", roff_text(command.summary), ".\n", entries);
}

/// Today's, unless a reproducible build sets another.
std::string man_date() {
  const char* epoch = std::getenv("SOURCE_DATE_EPOCH");
  const std::time_t seconds = parse_integer(epoch == nullptr ? "" : epoch).value_or(std::time(nullptr));
  std::tm date{};
  gmtime_r(&seconds, &date);
  return concat(std::put_time(&date, "%F"));
}

int run_man(const Arguments& /*arguments*/) {
  const std::vector<Command> commands = all_commands();
  std::string page =
      concat(".TH ACCELBENCH 1 ", man_date(), " \"accelbench ", build_info().version, "\"\n.nh\n.ad l\n",
             ".SH NAME\naccelbench \\- ", roff_text(kProgramSummary), "\n", kManOpening);
  for (const Command& command : commands) page += man_section(command, commands.front());
  Outputs().finish(concat(page, kManClosing));
  return kExitOk;
}

}  // namespace

Command man_command() { return {"man", "Print the manual page, for `man -l -`", {}, run_man}; }

}  // namespace accelbench
