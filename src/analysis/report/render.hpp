// A page's content, put through the templates. Every value is escaped on the way.
#pragma once

#include <string>

#include "util/json.hpp"

namespace accelbench::report {

std::string render_html(const Json& page);
std::string render_markdown(const Json& page);

}  // namespace accelbench::report
