// The files of templates/, compiled in.
#pragma once

#include "util/embedded.hpp"

namespace accelbench::report {

/// Their names keep their extensions.
std::span<const EmbeddedFile> templates();

}  // namespace accelbench::report
