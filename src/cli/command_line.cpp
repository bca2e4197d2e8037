// The only file that sees CLI11, whose header is slow to compile. It splits the arguments between the
// options. Their values are read elsewhere, by the rules that also serve config files: CLI11 would take 010
// for 8.
#include <CLI/CLI.hpp>

#include "cli/options.hpp"

namespace accelbench {
namespace {

const CLI::Option* declare(CLI::App& parser, const Option& option) {
  std::string names = option.takes == Takes::positional ? option.name : "--" + option.name;
  if (!option.alias.empty()) names += ",--" + option.alias;
  if (option.takes == Takes::flag) return parser.add_flag(option.name == "help" ? "-h," + names : names);
  CLI::Option* declared = parser.add_option(names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return option.takes_several() ? declared->expected(1, -1)->allow_extra_args() : declared;
}

}  // namespace

void Options::read_command_line(const std::string& command, const std::vector<std::string>& arguments) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  std::vector<const CLI::Option*> parsed;
  parsed.reserve(options_.size());
  for (const Option& option : options_) parsed.push_back(declare(parser, option));
  // What follows -- is kept as it is: CLI11 would split "[a,b]".
  const auto positional = std::ranges::find(options_, Takes::positional, &Option::takes);
  const auto end = positional == options_.end() ? arguments.end() : std::ranges::find(arguments, "--");
  try {
    parser.parse(std::vector<std::string>(std::make_reverse_iterator(end), arguments.rend()));
  } catch (const CLI::ArgumentMismatch&) {
    throw BadInput(*(end - 1) + " needs a value");
  } catch (const CLI::ParseError& error) {
    throw BadInput(error.what());
  }
  for (size_t i = 0; i < options_.size(); ++i) {
    options_[i].given = parsed[i]->results();
    options_[i].origin = parsed[i]->get_name();
  }
  if (end != arguments.end()) positional->given.insert(positional->given.end(), end + 1, arguments.end());
  for (const std::string& word : parser.remaining()) {
    if (word == "--" || has("help")) continue;
    throw BadInput(fmt::format("{0} is not an option of {1}; see `accelbench {1} --help`.{2}",
                               in_quotes(word), command,
                               suggest(word.substr(0, word.find('=')), /*is_config_key=*/false)));
  }
}

}  // namespace accelbench
