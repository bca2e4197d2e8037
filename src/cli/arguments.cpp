#include "cli/arguments.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "util/fields.hpp"

namespace accelbench {
namespace {

const Option& option_for_key(const std::vector<Option>& options, const Fields& fields,
                             const std::string& key) {
  std::string name = lowercase(key.starts_with("--") ? key.substr(2) : key);
  std::ranges::replace(name, '_', '-');
  std::vector<std::string> names;
  for (const Option& option : options) {
    if (option.name == "config") continue;
    if (option.name == name || (!name.empty() && option.alias == name)) return option;
    names.push_back(option.name);
  }
  fields.refuse(key, "this command has no such option." + suggestion(name, names));
}

}  // namespace

Option config_option() {
  return {"config", "FILE", "JSON with these options as keys; the command line wins"};
}

void Arguments::set(const std::string& name, std::vector<std::string> values, std::string origin) {
  values_[name] = {std::move(values), std::move(origin)};
}

void Arguments::merge_config(const std::vector<Option>& options) {
  if (has("config")) merge_defaults(read_json(*text("config")), *text("config"), options);
}

void Arguments::merge_defaults(const Json& defaults, const std::string& source,
                               const std::vector<Option>& options) {
  const Fields fields(defaults, source);
  const Arguments command_line = *this;
  for (const auto& [key, value] : defaults.items()) {
    if (key == "description") continue;
    const Option& option = option_for_key(options, fields, key);
    if (value.is_null() || command_line.has(option.name) || command_line.has(option.rival)) continue;
    if (has(option.name)) fields.refuse(key, "that option is in the file twice");
    const bool is_list = option.takes == Option::Takes::list && value.is_array() && !value.empty();
    std::vector<std::string> words;
    for (const Json& item : is_list ? value : Json::array({value})) {
      if (item.is_structured()) fields.refuse(key, "it must be a single value");
      words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    }
    set(option.name, std::move(words), fmt::format("{}: {}", source, key));
  }
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  return has(name) ? values_.at(name).words : std::vector<std::string>();
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const std::string& word = values_.at(name).words.back();
  if (word.empty()) refuse(name, "it needs a value");
  return word;
}

bool Arguments::flag(const std::string& name) const {
  const std::string word = lowercase(text(name).value_or("false"));
  if (word != "true" && word != "1" && word != "false" && word != "0")
    refuse(name, "it must be true or false");
  return word == "true" || word == "1";
}

std::optional<int64_t> Arguments::integer(const std::string& name, int64_t least, int64_t most) const {
  if (!has(name)) return std::nullopt;
  const std::string word = *text(name);
  std::optional<int64_t> value = parse_integer(word);
  // Python writes some whole numbers as 500.0 or 1e3.
  const double real = parse_double(word).value_or(NAN);
  if (!value && real == std::floor(real) && std::abs(real) < 1e15) value = static_cast<int64_t>(real);
  if (!value || *value < least || *value > most)
    refuse(name, fmt::format("it must be a whole number from {} to {}", least, most));
  return value;
}

std::optional<double> Arguments::number(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const double value = parse_double(*text(name)).value_or(NAN);
  if (!std::isfinite(value) || value < 0) refuse(name, "it must be a number, 0 or more");
  return value;
}

std::optional<double> Arguments::positive(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const double value = parse_double(*text(name)).value_or(NAN);
  if (!std::isfinite(value) || value <= 0) refuse(name, "it must be a number above 0");
  return value;
}

std::optional<double> Arguments::fraction(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const std::string word = *text(name);
  const bool is_percentage = word.ends_with('%');
  const double value = parse_double(word.substr(0, word.size() - (is_percentage ? 1 : 0))).value_or(NAN) /
                       (is_percentage ? 100 : 1);
  if (!(value >= 0 && value < 1))
    refuse(name, "it must be a fraction below 1, such as 0.05, or a percentage, such as 5%");
  return value;
}

void Arguments::refuse(const std::string& name, std::string_view reason) const {
  const Value& value = values_.at(name);
  throw BadInput(fmt::format("{} is {}: {}", value.origin, in_quotes(join(value.words, " ")), reason));
}

}  // namespace accelbench
