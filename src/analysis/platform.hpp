// An accelerator in a precision: as much as a convergence check vouches for.
#pragma once

#include <string>
#include <vector>

#include "util/fields.hpp"

namespace accelbench {

struct Platform {
  std::string accelerator;  ///< in lower case; empty if unknown, as the next is
  std::string precision;

  bool operator==(const Platform&) const = default;
  /// An unknown accelerator is among none. With an unknown precision, the accelerator is enough.
  bool is_among(const std::vector<Platform>& checked) const;
};

/// Adds it unless it is there.
void add_platform(std::vector<Platform>& platforms, const Platform& platform);
/// "convergence was not checked on mi300x in fp8".
std::string unchecked_text(const std::vector<Platform>& platforms);

Json platforms_json(const std::vector<Platform>& platforms);
/// None if the key is missing. Throws BadInput.
std::vector<Platform> read_platforms(const Fields& fields, const std::string& key);

}  // namespace accelbench
