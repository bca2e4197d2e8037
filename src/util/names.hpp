// The spelling of enumerations on the command line and in files.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace accelbench {

/// Specialised beside each enumeration as a std::array of names, in the order of its values.
template <typename Enum>
inline constexpr auto kNames = nullptr;

template <typename Enum>
std::string name_of(Enum value) {
  return kNames<Enum>.at(static_cast<size_t>(value));
}

template <typename Enum>
std::optional<Enum> value_named(std::string_view name) {
  const auto found = std::ranges::find(kNames<Enum>, name, [](std::string_view known) { return known; });
  if (found == kNames<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames<Enum>.begin());
}

template <typename Enum>
std::vector<std::string> names_of() {
  return {kNames<Enum>.begin(), kNames<Enum>.end()};
}

}  // namespace accelbench
