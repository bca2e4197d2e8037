// The secrets that a run is given, so that they can be masked wherever its output repeats them.
#pragma once

#include <string>
#include <string_view>

#include "analysis/suite/catalogue.hpp"
#include "analysis/suite/csv_table.hpp"

namespace accelbench::suite {

class Secrets {
 public:
  Secrets() = default;
  /// Those in the entry's arguments and variables, and in the environment that it inherits.
  explicit Secrets(const Entry& entry);

  std::string hide(std::string text) const;
  /// How many bytes at the end of `text` may be the start of a secret, and so must wait for more output.
  size_t unfinished(std::string_view text) const;

 private:
  Words values_;  ///< the longest first, since one may hold another
};

/// Masks what looks like a secret in each cell. Returns whether that changed any.
bool mask_rows(CsvTable& table);

}  // namespace accelbench::suite
