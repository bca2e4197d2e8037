// A command's options and their values, from the command line and from a config file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "util/json.hpp"
#include "util/names.hpp"
#include "util/text.hpp"

namespace accelbench {

struct Option {
  /// `list` takes several values after one name; `repeated` takes one each time that it is named.
  enum class Takes { one, flag, list, repeated, positional };

  std::string name;  ///< without dashes
  std::string value_name;
  std::string help;
  Takes takes = Takes::one;
  std::string alias;
  /// An option that sets the same thing. On the command line, either overrides the other in a config file.
  std::string rival;
};

/// The one that Arguments::merge_config reads.
Option config_option();

/// Each reader gives nothing for an option that was not set, and throws BadInput for a bad value.
class Arguments {
 public:
  /// `origin` is how messages name the option: "--steps", or "job.json: steps".
  void set(const std::string& name, std::vector<std::string> values, std::string origin);
  /// Adds the options of the file that --config names, where the command line has not set them.
  void merge_config(const std::vector<Option>& options);
  /// The same for options from elsewhere. `source` names it in messages.
  void merge_defaults(const Json& defaults, const std::string& source, const std::vector<Option>& options);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> list(const std::string& name) const;
  std::optional<std::string> text(const std::string& name) const;
  bool flag(const std::string& name) const;
  std::optional<int64_t> integer(const std::string& name, int64_t least, int64_t most) const;
  /// Finite, and not negative.
  std::optional<double> number(const std::string& name) const;
  std::optional<double> positive(const std::string& name) const;
  /// As 0.05 or 5%. A bare 1 or more is refused, since it would be meant as a percentage and pass anything.
  std::optional<double> fraction(const std::string& name) const;

  template <typename Enum>
  std::optional<Enum> choice(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    const std::optional<Enum> value = value_named<Enum>(lowercase(*text(name)));
    if (!value)
      refuse(name, fmt::format("it must be one of {}.{}", join(names_of<Enum>()),
                               suggestion(*text(name), names_of<Enum>())));
    return value;
  }

  [[noreturn]] void refuse(const std::string& name, std::string_view reason) const;

 private:
  struct Value {
    std::vector<std::string> words;
    std::string origin;
  };

  std::map<std::string, Value> values_;
};

}  // namespace accelbench
