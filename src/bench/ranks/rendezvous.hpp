// The addresses at which ranks find each other.
#pragma once

#include <cstdint>
#include <string>

#include "bench/ranks/ranks.hpp"

namespace accelbench {

/// Rank 0 tells the other ranks of its node a port, through a socket that is named after the job. That name
/// is no file, so it goes with the process. Both throw RunFailed if the other side has not come after
/// `timeout_s`.
void hand_out_port(const Launch& launch, uint16_t port, double timeout_s);
uint16_t ask_for_port(const Launch& launch, double timeout_s);

/// A prefix for keys that is new to `store`: torchrun's keeps those of earlier attempts and commands.
/// Counting the attempts would not do, since a node that joins late has seen fewer. Throws RunFailed after
/// `timeout_s`.
std::string agree_on_prefix(SharedStore& store, const Launch& launch, double timeout_s);

/// The address at which other nodes reach this one. All ranks call it. Throws BadInput if there is none.
std::string own_address(Ranks& ranks);

}  // namespace accelbench
