// Ranks and collectives from LibTorch's c10d: NCCL or RCCL on GPUs, and Gloo on CPUs.
#pragma once

#include "accelbench/topology.hpp"
#include "bench/ranks/ranks.hpp"
#include "engine/parallel/collectives.hpp"

namespace accelbench {

std::unique_ptr<SharedStore> open_c10d_store(const Launch& launch, double timeout_s);

/// Connects the groups, which last as long as the store. `ranks` must have one from open_c10d_store(), or be
/// alone.
Mesh connect_mesh(Ranks& ranks, const Topology& topology, at::Device device);

/// Runs each collective in a group of one, which must leave its tensor as it is. Throws if it does not.
void run_collectives_alone(at::Device device);

}  // namespace accelbench
