// What the build compiles in: the files of configs/ that the program needs, and its own version.
#pragma once

#include <span>
#include <string_view>

namespace accelbench {

struct EmbeddedFile {
  std::string_view name;  ///< without folder or extension
  std::string_view contents;
};

std::span<const EmbeddedFile> embedded_models();
std::string_view embedded_hardware_table();
std::string_view embedded_suite();

struct BuildInfo {
  std::string_view version;
  std::string_view commit;
  std::string_view backend;
};

BuildInfo build_info();

}  // namespace accelbench
