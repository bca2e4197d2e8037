#include "cli/options.hpp"

#include <algorithm>

namespace accelbench {
namespace {

std::string refusal_of(const Option& option, std::string_view reason) {
  const std::string value = option.takes == Takes::one ? option.given.back() : join(option.given, " ");
  return fmt::format("{} is {}: {}", option.origin, in_quotes(value), reason);
}

}  // namespace

Options::Options() {
  group(kGeneralGroup);
  add_flag("quiet", quiet, "Print no progress or notes, only warnings, errors and the result");
  add_flag("help", wants_help, "Print this help");
  group("Options");
}

void Options::add(Option option) {
  option.group = group_;
  if (option.placeholder.empty()) option.placeholder = option.syntax.placeholder;
  options_.push_back(std::move(option));
}

void Options::add_flag(std::string name, bool& field, std::string help) {
  add(std::move(name), field, boolean(), std::move(help), {.takes = Takes::flag});
}

void Options::add_config() {
  add("config", config_, input_file(),
      "Read options from a JSON object that has their names as keys. The command line overrides it");
}

void Options::add_hardware() {
  add("hardware", hardware, input_file(),
      "Add accelerators and their datasheet figures to the built-in hardware table, from a JSON file");
}

void Options::add_output(std::string name, std::string& field, std::string help, OptionDetails details) {
  add(std::move(name), field, any_file(), std::move(help), std::move(details));
  options_.back().output_path = &field;
}

void Options::add_json_output() {
  add_output("output", output, "Write the result as JSON to this file, or to stdout with -",
             {.alias = "output-json"});
}

void Options::hide(const std::vector<std::string>& names) {
  for (Option& option : options_) {
    if (std::ranges::count(names, option.name) + std::ranges::count(names, option.group) > 0)
      option.group.clear();
  }
}

void Options::store() {
  for (const Option& option : options_) {
    try {
      if (!option.given.empty()) option.store(option.given);
    } catch (const BadInput& reason) {
      if (error_.empty()) error_ = refusal_of(option, reason.what());
    }
  }
}

void Options::require_valid() const {
  if (!error_.empty()) throw BadInput(error_);
}

const Option& Options::named(const std::string& name) const {
  const auto option = std::ranges::find(options_, name, &Option::name);
  if (option == options_.end()) throw std::logic_error("the command declares no --" + name);
  return *option;
}

bool Options::has(const std::string& name) const {
  const Option& option = named(name);
  return !option.given.empty() && (option.takes != Takes::flag || boolean().read(option.given.back()));
}

std::vector<std::filesystem::path> Options::input_files(std::vector<std::filesystem::path> others) const {
  for (const Option& option : options_) {
    if (option.syntax.path == ValueSyntax::Path::input_file)
      others.insert(others.end(), option.given.begin(), option.given.end());
  }
  return others;
}

void Options::refuse(const std::string& name, std::string_view reason) const {
  const Option& option = named(name);
  throw BadInput(option.given.empty() ? fmt::format("--{}: {}", name, reason) : refusal_of(option, reason));
}

}  // namespace accelbench
