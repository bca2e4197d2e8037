// What a result says of its machine that the page leaves out.
#pragma once

#include <deque>

#include "analysis/report/run.hpp"

namespace accelbench::report {

/// Gives the runs' models and data their short names, in their warnings too.
void shorten_inputs(std::deque<Run>& runs);

/// Keeps only the host of a straggler among several hosts.
void drop_hosts(Run& run);

}  // namespace accelbench::report
