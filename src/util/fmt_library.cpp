// Debian has no static fmt, and header-only fmt adds seconds to every file. So this file alone is compiled
// header-only, and gives the others the function behind fmt::format.
#include <fmt/format.h>

#include <string>

[[gnu::used]] static std::string (*const kFormat)(fmt::string_view, fmt::format_args) = &fmt::vformat;
