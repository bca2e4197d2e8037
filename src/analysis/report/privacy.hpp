// A page is passed around, so it says neither where its files lie nor which hosts made them.
#pragma once

#include "analysis/report/inputs.hpp"

namespace accelbench::report {

using ShortNames = std::map<std::string, std::string>;

/// Each path's base name. Those that collide get the nearest folders that tell them apart.
ShortNames short_names(const std::vector<std::string>& paths);

/// Shortens the paths that the files are known to hold, wherever their messages quote them, and drops hosts.
void hide_private_details(Inputs& inputs, Hosts hosts);

/// Shortens whatever looks like a path in any string of `page`, unless it is part of one of the `kept` names.
void shorten_paths(Json& page, const std::vector<std::string>& kept);

}  // namespace accelbench::report
