// Planted faults: the kinds of mistake that a port to a new device really makes.
#pragma once

#include <memory>

#include "engine/ops/ops.hpp"
#include "job/job.hpp"

namespace accelbench {

std::unique_ptr<Ops> faulty_ops(Ops& inner, const Job& job, int64_t rank);

}  // namespace accelbench
