// Sketches what each operation makes on the first step.
#pragma once

#include <memory>

#include "engine/ops/sketcher.hpp"

namespace accelbench {

/// Rows are numbered on from `first_token`, this rank's place in the global batch, so a sketch does not
/// depend on how that batch was divided.
std::unique_ptr<Ops> fingerprint_ops(Ops& inner, Sketcher& sketcher, int64_t first_token);

}  // namespace accelbench
