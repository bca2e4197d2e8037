// Fills in the Mustache templates that the build embeds.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "util/json.hpp"
#include "util/text.hpp"

namespace accelbench {

using Escape = std::function<std::string(const std::string&)>;

/// `path` is as for embedded_file, and a partial, {{>name}}, is a file in the same folder. Every string is
/// made printable, valid UTF-8 and keeps its line feeds; {{name}} also escapes it, by default for HTML and
/// XML. Null and empty strings count as false. A line that holds only a section's tag leaves no line behind.
std::string render_template(std::string_view path, const Json& values, const Escape& escape = markup_text);

}  // namespace accelbench
