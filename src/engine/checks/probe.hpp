// What a device achieves on each operation of a job, with nothing else running.
#pragma once

#include "bench/device_checks.hpp"
#include "core/log.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

ProbeResult probe(const Job& job, const Runtime& runtime, Warnings& warnings);

}  // namespace accelbench
