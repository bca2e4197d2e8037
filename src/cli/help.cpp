// --help, `man` and `completions`: one description of the commands, and a template for each form of it.
#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/mustache.hpp"

namespace accelbench {

enum class Shell { bash, zsh, fish };
template <>
inline constexpr auto kNames<Shell> = std::array{"bash", "zsh", "fish"};

namespace {

/// `term`, with `description` in a column beside it.
std::string help_row(const std::string& term, const std::string& description, size_t column) {
  constexpr size_t kWidth = 100;
  std::vector<std::string> lines{"  " + term};
  if (lines.back().size() + 2 > column) lines.emplace_back();
  std::istringstream words(description);
  for (std::string word; words >> word;) {
    if (lines.back().size() + word.size() >= kWidth) lines.emplace_back();
    lines.back() = fmt::format("{:{}} {}", lines.back(), column - 1, word);
  }
  return join(lines, "\n");
}

Json option_json(const Option& option) {
  using Path = ValueSyntax::Path;
  const ValueSyntax& syntax = option.syntax;
  std::vector<std::string> names;
  if (option.takes != Takes::positional) names.push_back(option.name);
  if (!option.alias.empty()) names.push_back(option.alias);
  const std::string flags = names.empty() ? "" : "--" + join(names, ", --");
  const std::string value = option.placeholder + (option.takes == Takes::list ? "..." : "");
  std::string description = option.help + ".";
  if (syntax.takes_only_words) description += fmt::format(" One of: {}.", join(syntax.words));
  if (!option.by_default.empty()) description += fmt::format(" Default: {}.", option.by_default);
  return {{"names", names},
          {"flags", flags},
          {"value", value},
          {"help", option.help},
          {"description", description},
          {"row", help_row(std::string(trimmed(flags + " " + value)), description, 28)},
          {"takes_several", option.takes_several()},
          {"repeats", option.takes == Takes::list || option.takes == Takes::repeated},
          {"words", join(syntax.words, " ")},
          {"takes_files", syntax.path == Path::file || syntax.path == Path::input_file},
          {"takes_folders", syntax.path == Path::folder}};
}

Json command_json(const Command& command) {
  std::vector<Option> options = command.options->all();
  std::erase_if(options, [](const Option& option) { return option.group.empty(); });
  // The general options are declared first and shown last.
  const auto is_general = [](const Option& option) { return option.group == Options::kGeneralGroup; };
  std::ranges::rotate(options, std::ranges::find_if_not(options, is_general));
  Json json{{"command", command.name},
            {"summary", command.summary},
            {"summary_row", help_row(command.name, command.summary, 16)},
            {"examples", command.examples}};
  Json by_group = Json::object();
  for (const Option& option : options) {
    by_group[option.group].push_back(option_json(option));
    if (option.takes == Takes::positional) json["positional"] = option_json(option);
  }
  for (const auto& [title, members] : by_group.items())
    json["groups"].push_back({{"title", title}, {"options", members}});
  return json;
}

/// Several commands share dozens of options, so the man page describes each once and then only names it.
void mark_shared_options(Json& commands) {
  std::map<std::string, std::string> first_command;
  for (Json& command : commands) {
    std::map<std::string, std::vector<std::string>> shared;
    for (Json& group : command["groups"]) {
      group["has_new"] = false;
      for (Json& option : group["options"]) {
        const auto [first, is_new] = first_command.emplace(option["row"], command["command"]);
        option["is_new"] = is_new;
        if (is_new) group["has_new"] = true;
        if (!is_new) shared[first->second].push_back(option["flags"]);
      }
    }
    for (const auto& [first, flags] : shared)
      command["shared"].push_back({{"first", first}, {"flags", join(flags)}});
  }
}

Json program_json() {
  Json commands = Json::array();
  for (const Command& command : all_commands()) commands.push_back(command_json(command));
  mark_shared_options(commands);
  // Today's, unless a reproducible build sets another.
  const char* epoch = std::getenv("SOURCE_DATE_EPOCH");
  const std::time_t seconds = parse_integer(epoch == nullptr ? "" : epoch).value_or(std::time(nullptr));
  return {
      {"purpose", "How fast an accelerator fine-tunes an LLM, whether it learns the same, and what it costs"},
      {"version", build_info().version},
      {"date", utc_timestamp(seconds).substr(0, 10)},
      {"commands", commands}};
}

/// `escapes` gives the text that stands for each special character.
std::string fill_in(const std::string& name, const Json& values,
                    const std::map<char, std::string>& escapes = {}) {
  return render_template("src/cli/templates/" + name, values, [&](const std::string& plain) {
    std::string escaped;
    for (const char c : plain) escaped += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
    return escaped;
  });
}

int run_man(const Options& /*options*/) {
  return print_text(
      fill_in("man.1", program_json(), {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}}));
}

struct CompletionsOptions : Options {
  std::vector<Shell> shells;

  CompletionsOptions() {
    add("shell", shells, choice<Shell>(), "The shell that will load the script",
        {.takes = Takes::positional, .placeholder = "SHELL"});
  }
};

int run_completions(const CompletionsOptions& options) {
  if (options.shells.size() != 1) throw BadInput("completions takes one shell: " + join(names_of<Shell>()));
  const Shell shell = options.shells.front();
  // Text goes between single quotes, and for zsh between brackets as well.
  std::map<char, std::string> escapes{{'\'', R"('\'')"}, {'\\', R"(\\)"}};
  if (shell == Shell::zsh) escapes.insert({{'[', "\\["}, {']', "\\]"}});
  return print_text(fill_in("completions." + name_of(shell), program_json(), escapes));
}

}  // namespace

std::string program_help() { return fill_in("program_help.txt", program_json()); }

std::string command_help(const Command& command) {
  return fill_in("command_help.txt", command_json(command));
}

Command man_command() { return {{"man", "Print the manual page", {"| man -l -"}}, run_man}; }

Command completions_command() {
  return {{"completions",
           "Print a script that makes a shell complete commands and options",
           {"bash > accelbench.bash", "fish | source"}},
          run_completions};
}

}  // namespace accelbench
