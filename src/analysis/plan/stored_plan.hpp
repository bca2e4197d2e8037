// A plan's file, as `cost` reads it.
#pragma once

#include "result/result.hpp"
#include "util/fields.hpp"

namespace accelbench {

/// A stored plan, or a row of a search, as the throughput result that it projects, with its assumptions among
/// the warnings. Throws BadInput unless it has a projection and fits.
recorded::Result read_projected_result(const Fields& plan, const std::string& source);

}  // namespace accelbench
