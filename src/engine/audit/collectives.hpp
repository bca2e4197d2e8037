// The audit of the collectives. Each rank sums segments of its input with seeded signs, in float64 on the
// host. Added over the ranks, those sums must be the same segments' sums of the result.
#pragma once

#include "bench/ranks/ranks.hpp"
#include "engine/audit/auditor.hpp"
#include "engine/parallel/collectives.hpp"

namespace accelbench {

/// While the auditor is checking, each of these collectives is waited for at once, and checked.
Mesh audited_mesh(const Mesh& mesh, Auditor& auditor, const Ranks& ranks);

}  // namespace accelbench
