// What a device achieves on each operation of a job, with nothing else running.
#pragma once

#include "bench/device_checks.hpp"
#include "bench/ranks/ranks.hpp"
#include "engine/parallel/collectives.hpp"
#include "engine/runtime.hpp"
#include "util/log.hpp"

namespace accelbench {

ProbeResult probe(const Job& job, const Runtime& runtime, Ranks& ranks, Warnings& warnings);

Ceilings probe_ceilings(const Job& job, const Runtime& runtime);

/// Each collective at a small and a large size. None for a single rank.
std::vector<ProbeRate> probe_collectives(Collectives& world, at::Device device);

}  // namespace accelbench
