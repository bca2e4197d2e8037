// The locks that keep two suites in one folder apart.
#pragma once

#include "util/descriptor.hpp"

namespace accelbench::suite {

/// Gives the signal that asked for a stop, or 0.
using StopSignal = int (*)();

/// Gives up if `stop`, which may be null, reports a signal.
void wait_for_lock(const Descriptor& file, StopSignal stop);

}  // namespace accelbench::suite
