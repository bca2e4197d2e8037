// What a shell can offer as an option's value, read from the option's definition.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace accelbench {

struct OptionValues {
  enum class Paths { none, files, folders };

  Paths paths = Paths::none;
  /// They hold nothing that a shell would need quoted.
  std::vector<std::string> words;
};

/// The value's name says which paths it takes. The words are those that the help lists, as in
/// "Number format: bf16, fp32 [bf16]" or "cpu, or a device such as h100 or mi300x".
OptionValues values_of(const Option& option);

/// Whether one mention of the option takes any number of values.
bool takes_several(const Option& option);

}  // namespace accelbench
