// Keeping secrets out of what a suite writes and prints. Each becomes ***, and masking twice changes nothing.
#pragma once

#include "analysis/suite/catalogue.hpp"
#include "analysis/suite/csv_table.hpp"

namespace accelbench::suite {

inline constexpr std::string_view kMask = "***";

/// Masks `--name value`, `name=value`, `"name": "value"`, headers, URLs' credentials and well-known tokens.
/// What it hides is added to `found`.
std::string masked(std::string_view text, Strings* found = nullptr);
/// The same for a command's arguments, where a value is a whole argument, whatever it holds.
Strings masked_argv(Strings argv, Strings* found = nullptr);
/// The same for each cell. Returns whether that changed any.
bool mask_rows(CsvTable& table);

/// The secrets that a run is given, so that they can be masked wherever its output repeats them.
class Secrets {
 public:
  Secrets() = default;
  /// Those in the entry's arguments and variables, and in the environment that it inherits.
  explicit Secrets(const Entry& entry);

  std::string hide(std::string text) const;
  /// How many bytes at the end of `text` may be the start of a secret, and so must wait for more output.
  size_t unfinished(std::string_view text) const;

 private:
  Strings values_;  ///< the longest first, since one may hold another
};

}  // namespace accelbench::suite
