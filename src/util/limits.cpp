#include "util/limits.hpp"

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench::limits {

void refuse_count(const std::string& source, std::string_view what, size_t most) {
  throw BadInput(
      fmt::format("{}: {} is past the limit of {}", source, what, grouped(static_cast<int64_t>(most))));
}

void refuse_bytes(const std::string& source, std::string_view what, size_t most) {
  throw BadInput(
      fmt::format("{}: {} is past the limit of {}", source, what, human_bytes(static_cast<double>(most))));
}

void require_table_lines(std::string_view text, const std::string& source) {
  while (text.size() > kTableLineBytes) {
    const size_t last_break = text.find_last_of("\r\n", kTableLineBytes);
    if (last_break == std::string_view::npos) refuse_bytes(source, "the length of a line", kTableLineBytes);
    text.remove_prefix(last_break + 1);
  }
}

}  // namespace accelbench::limits
