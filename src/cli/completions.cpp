// `completions`: a script for bash, zsh or fish, written from the commands' definitions.
#include <array>

#include "accelbench/error.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "cli/outputs.hpp"

namespace accelbench {

enum class Shell { bash, zsh, fish };
template <>
inline constexpr auto kNames<Shell> = std::array{"bash", "zsh", "fish"};

namespace {

using Paths = OptionValues::Paths;

std::string backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string zsh_quoted(std::string_view text) {
  return fmt::format("{}{}{}", '"', backslashed(text, "\\\"$`"), '"');
}
std::string fish_quoted(std::string_view text) {
  return fmt::format("{}{}{}", '\'', backslashed(text, "\\'"), '\'');
}

/// With the options that every command has, and CLI11 adds.
std::vector<Command> commands_with_help() {
  std::vector<Command> commands = all_commands();
  for (Command& command : commands)
    command.options.push_back({"help", "", "Print the options", Option::Takes::flag});
  return commands;
}

constexpr std::string_view kBashStart = R"sh(_accelbench() {
  local word=${COMP_WORDS[COMP_CWORD]} option="" values=0 words="" paths="" i
  # bash splits --name=value into three words.
  [[ $word == = ]] && word=""
  for ((i = 2; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      --*) option=${COMP_WORDS[i]} values=0 ;;
      =) ;;
      *) values=$((values + 1)) ;;
    esac
  done
  local context="${COMP_WORDS[1]} $option $values"
  [[ $word == -* ]] && context=${COMP_WORDS[1]}
  ((COMP_CWORD == 1)) && context=""
  case $context in
)sh";

constexpr std::string_view kBashEnd = R"sh(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ $paths ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$paths" -- "$word")
  fi
}
complete -F _accelbench accelbench
)sh";

std::string bash_case(const std::vector<std::string>& patterns, const OptionValues& values) {
  return fmt::format("    {}) words='{}'{}{} ;;\n", join(patterns, " | "), join(values.words, " "),
                     values.paths == Paths::files ? " paths=-f" : "",
                     values.paths == Paths::folders ? " paths=-d" : "");
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string cases;
  OptionValues first_words{.words = {"--help", "--version"}};
  for (const Command& command : commands) {
    first_words.words.push_back(command.name);
    OptionValues names;
    std::optional<OptionValues> positionals;
    for (const Option& option : command.options) {
      if (option.takes == Option::Takes::positional) {
        positionals = values_of(option);
        continue;
      }
      std::vector<std::string> patterns;
      for (const std::string& name : spellings(option)) {
        names.words.push_back(name);
        patterns.push_back(
            fmt::format("'{} {}{}", command.name, name, takes_several(option) ? " '*" : " 0'"));
      }
      if (option.takes != Option::Takes::flag) cases += bash_case(patterns, values_of(option));
    }
    if (positionals) cases += bash_case({fmt::format("'{} '*", command.name)}, *positionals);
    cases += bash_case({command.name + "*"}, names);
  }
  return fmt::format("{}{}{}{}", kBashStart, bash_case({"''"}, first_words), cases, kBashEnd);
}

std::string zsh_action(const OptionValues& values) {
  const std::string words = fmt::format("({})", join(values.words, " "));
  if (values.paths == Paths::none) return values.words.empty() ? " " : words;
  const std::string paths = values.paths == Paths::files ? "_files" : "_files -/";
  return values.words.empty() ? paths
                              : fmt::format("_alternative 'names:name:{}' 'files:file:{}'", words, paths);
}

std::string zsh_specification(const Option& option, const std::string& name) {
  const std::string value =
      fmt::format(":{}:{}", option.value_name, backslashed(zsh_action(values_of(option)), ":"));
  const std::string help = fmt::format("[{}]", backslashed(option.help, "\\[]"));
  if (option.takes == Option::Takes::positional) return "*" + value;
  if (option.takes == Option::Takes::flag) return name + help;
  return fmt::format("{}{}={}{}", option.takes == Option::Takes::one ? "" : "*", name, help, value);
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string summaries;
  std::string cases;
  for (const Command& command : commands) {
    summaries += fmt::format("    {}\n", zsh_quoted(fmt::format("{}:{}", command.name, command.summary)));
    cases += fmt::format("    {}) _arguments", command.name);
    for (const Option& option : command.options) {
      for (const std::string& name : spellings(option))
        cases += " \\\n      " + zsh_quoted(zsh_specification(option, name));
    }
    cases += " ;;\n";
  }
  return "#compdef accelbench\n_accelbench() {\n  local -a summaries=(\n" + summaries + R"sh(  )
  if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then compadd -- --help --version; else _describe command summaries; fi
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)sh" + cases +
         R"sh(  esac
}
# The file may be loaded from $fpath, or sourced.
if [[ $funcstack[1] == _accelbench ]]; then _accelbench "$@"; else compdef _accelbench accelbench; fi
)sh";
}

std::string fish_rule(const Option& option) {
  std::string rule;
  if (option.takes != Option::Takes::positional) {
    for (const std::string& name : spellings(option)) rule += " -l " + name.substr(2);
    rule +=
        fmt::format("{} -d {}", option.takes == Option::Takes::flag ? "" : " -r", fish_quoted(option.help));
  }
  const OptionValues values = values_of(option);
  rule += values.paths == Paths::files ? " -F" : " -f";
  if (values.paths == Paths::folders) rule += " -a '(__fish_complete_directories)'";
  if (!values.words.empty()) rule += " -a " + fish_quoted(join(values.words, " "));
  return rule;
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script = R"sh(function __accelbench_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c accelbench -f
complete -c accelbench -n __accelbench_in -l help -l version
)sh";
  for (const Command& command : commands) {
    script += fmt::format("complete -c accelbench -n __accelbench_in -a {} -d {}\n", command.name,
                          fish_quoted(command.summary));
    for (const Option& option : command.options)
      script +=
          fmt::format("complete -c accelbench -n '__accelbench_in {}'{}\n", command.name, fish_rule(option));
  }
  return script;
}

int run_completions(const Arguments& arguments) {
  if (arguments.list("shell").size() != 1) throw BadInput("name one shell: " + join(names_of<Shell>()));
  const Shell shell = *arguments.choice<Shell>("shell");
  const auto script = shell == Shell::bash ? bash_script : shell == Shell::zsh ? zsh_script : fish_script;
  Outputs().finish(script(commands_with_help()));
  return kExitOk;
}

}  // namespace

Command completions_command() {
  return {"completions",
          "Print a script that makes a shell complete these commands",
          {{"shell", "SHELL", "The shell: " + join(names_of<Shell>()), Option::Takes::positional}},
          run_completions};
}

}  // namespace accelbench
