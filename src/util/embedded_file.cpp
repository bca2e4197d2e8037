#include <algorithm>
#include <stdexcept>

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string_view embedded_file(std::string_view path) {
  const auto files = embedded_files();
  const auto found = std::ranges::find(files, path, &EmbeddedFile::path);
  if (found == files.end()) throw std::logic_error(fmt::format("{} is not embedded", path));
  return found->contents;
}

}  // namespace accelbench
