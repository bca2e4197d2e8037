// A connection from each rank to rank 0, which the kernel closes the moment that the rank dies. Heartbeats
// take most of a second to show a death, and Open MPI 5 kills the other ranks after half of one.
#pragma once

#include "bench/ranks/sockets.hpp"

namespace accelbench {

/// On every rank but the first. It returns only if the line cannot be held, which leaves it to the
/// heartbeats.
void hold_lifeline(const Launch& launch, uint16_t port);

/// On rank 0: waits until a rank's line closes, and returns that rank.
int64_t await_closed_lifeline(const Listener& listener, int64_t ranks);

}  // namespace accelbench
