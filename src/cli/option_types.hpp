// The types of options' values: how each is read from a word, and how help and shells present it.
#pragma once

#include <functional>

#include "accelbench/error.hpp"
#include "util/names.hpp"
#include "util/text.hpp"

namespace accelbench {

/// What help and a shell's completions know of a type.
struct ValueSyntax {
  enum class Path { none, input_file, file, folder };

  std::string placeholder;  ///< such as N or FILE
  Path path = Path::none;
  std::vector<std::string> words;  ///< for a shell to offer; none may need quoting
  bool takes_only_words = false;
};

template <typename Value>
struct OptionType {
  using Names = std::vector<std::pair<std::string, Value>>;

  ValueSyntax syntax;
  std::string requirement;  ///< completes "it must be"
  std::function<std::optional<Value>(const std::string&)> parse;
  Names names;  ///< values that have a name, in any letter case

  /// Throws BadInput with the reason alone, since the caller knows where the word came from.
  Value read(const std::string& word) const {
    for (const auto& [name, value] : names) {
      if (lowercase(name) == lowercase(word)) return value;
    }
    if (const std::optional<Value> value = parse ? parse(word) : std::nullopt) return *value;
    throw BadInput(fmt::format("it must be {}.{}", requirement, suggestion(word, syntax.words)));
  }

  std::string show(const Value& value) const {
    for (const auto& [name, named] : names) {
      if (named == value) return name;
    }
    if constexpr (std::is_floating_point_v<Value>) return fmt::format("{:g}", value);
    if constexpr (std::is_integral_v<Value>) return std::to_string(value);
    if constexpr (std::is_same_v<Value, std::string>) return value;
    return "";
  }
};

template <typename Value>
OptionType<Value> one_of(typename OptionType<Value>::Names names) {
  ValueSyntax syntax{.placeholder = "NAME", .takes_only_words = true};
  for (const auto& name : names) syntax.words.push_back(name.first);
  return {syntax, "one of " + join(syntax.words), nullptr, std::move(names)};
}

template <typename Enum>
OptionType<Enum> choice() {
  typename OptionType<Enum>::Names names;
  for (const std::string& name : names_of<Enum>()) names.emplace_back(name, *value_named<Enum>(name));
  return one_of<Enum>(std::move(names));
}

OptionType<bool> boolean();
OptionType<int64_t> whole_number(int64_t least, int64_t most, OptionType<int64_t>::Names names = {});
OptionType<double> number_between(double least, double most);
OptionType<double> non_negative_number();
OptionType<double> positive_number();
/// As 0.05 or 5%. A bare 1 or more is refused, since it would be meant as a percentage and pass anything.
OptionType<double> fraction();
OptionType<double> positive_fraction();
/// In seconds, from 90, 90s, 30m or 2h.
OptionType<double> duration();

/// Throws BadInput with the reason alone.
std::vector<std::string> comma_items(std::string_view text);

OptionType<std::string> text(ValueSyntax syntax);
/// No output of the command may overwrite it.
inline auto input_file() { return text({"FILE", ValueSyntax::Path::input_file}); }
inline auto any_file() { return text({"FILE", ValueSyntax::Path::file}); }
inline auto directory() { return text({"DIR", ValueSyntax::Path::folder}); }

}  // namespace accelbench
