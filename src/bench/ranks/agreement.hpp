// What the ranks must settle between them before they train.
#pragma once

#include "accelbench/hardware.hpp"
#include "bench/ranks/ranks.hpp"
#include "job/fitting.hpp"

namespace accelbench {

struct Share {
  Capacity capacity;  ///< the least that any rank has
  int64_t ranks_on_these_cores;
  std::vector<std::string> machines;  ///< of each rank
};

/// Divides each node's CPU and memory between its ranks. Throws BadInput if two ranks have one GPU.
Share share_devices(Ranks& ranks, const DeviceInfo& device);

/// Throws BadInput if a shard group that would fit in a node spans two, which would be timed as a slow
/// cluster.
void check_shard_groups(const Job& job, const Share& share);

/// Throws BadInput, naming a rank and the fields, unless every rank has the same `settings`, which may throw.
void require_agreement(Ranks& ranks, const std::function<Json()>& settings);

}  // namespace accelbench
