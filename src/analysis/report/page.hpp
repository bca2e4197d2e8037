// The page: its content, and that content as HTML or Markdown.
#pragma once

#include "analysis/report/inputs.hpp"

namespace accelbench::report {

/// Its `verdict` is the opening sentence. The same files always give the same page.
Json page_content(const Inputs& inputs, const std::string& title);

std::string render_html(const Json& page);
std::string render_markdown(const Json& page);

/// A suite's perf.html. With `has_results` it also shows the results in `folder` that the newest rows came
/// from, and leaves out any that are damaged.
std::string suite_page(const suite::CsvTable& table, const std::filesystem::path& folder, Hosts hosts,
                       bool has_results);

}  // namespace accelbench::report
