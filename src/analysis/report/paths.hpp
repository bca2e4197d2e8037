// A page is passed around, so it names a file without saying where that lies.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "util/json.hpp"

namespace accelbench::report {

using ShortNames = std::map<std::string, std::string>;

/// Each path's base name. Those that collide get the nearest folders that tell them apart.
ShortNames short_names(const std::vector<std::string>& paths);

/// Shortens whatever looks like a path in any string of `page`, unless it is part of one of the `kept` names.
void shorten_paths(Json& page, const std::vector<std::string>& kept);

}  // namespace accelbench::report
