// The whole page's content, for render.hpp.
#pragma once

#include "analysis/report/evidence.hpp"

namespace accelbench::report {

/// Its `verdict` is the opening sentence. The same files always give the same page.
Json page_content(const Evidence& evidence, const std::string& title);

}  // namespace accelbench::report
