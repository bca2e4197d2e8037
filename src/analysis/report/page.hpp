// The page: its content, and that content as HTML or Markdown.
#pragma once

#include "analysis/report/inputs.hpp"

namespace accelbench::report {

/// Its `verdict` is the opening sentence. The same files always give the same page.
Json page_content(const Inputs& inputs, const std::string& title);

std::string render_html(const Json& page);
std::string render_markdown(const Json& page);

}  // namespace accelbench::report
