// What the ranks must settle between them before they train.
#pragma once

#include "accelbench/hardware.hpp"
#include "bench/ranks/ranks.hpp"
#include "core/fitting.hpp"
#include "core/log.hpp"

namespace accelbench {

struct Share {
  Capacity capacity;  ///< the least that any rank has
  int64_t ranks_on_these_cores;
  std::vector<std::string> hosts;  ///< of each rank
};

/// Divides each node's CPU and memory between its ranks. Throws BadInput if two ranks have one GPU.
Share share_devices(Ranks& ranks, const DeviceInfo& device);

void warn_of_scattered_shards(const Job& job, const Share& share, Warnings& warnings);

/// Throws BadInput, naming a rank and the fields, unless every rank has the same `settings`.
void require_agreement(Ranks& ranks, const Json& settings);

}  // namespace accelbench
