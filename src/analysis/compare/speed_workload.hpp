// Which speeds can be compared.
#pragma once

#include "util/json.hpp"

namespace accelbench {

/// The fields of a result's `workload` that must be equal: the model's shape, the length and the adapters'.
Json speed_workload(const Json& workload);

}  // namespace accelbench
