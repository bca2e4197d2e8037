// What the build compiles in: the files of configs/ that the program needs, every file in a folder named
// templates under src/, the files of python/, and the program's own version.
#pragma once

#include <span>
#include <string_view>

namespace accelbench {

struct EmbeddedFile {
  std::string_view path;  ///< from the root of the repository
  std::string_view contents;
};

std::span<const EmbeddedFile> embedded_files();
/// The contents of one, such as "configs/hardware.json". Throws std::logic_error if there is none.
std::string_view embedded_file(std::string_view path);

struct BuildInfo {
  std::string_view version;
  std::string_view commit;
  std::string_view backend;
};

BuildInfo build_info();

}  // namespace accelbench
