// Routing in plain ATen operators, for the reference backend.
#pragma once

#include "engine/ops/expert_ops.hpp"

namespace accelbench {

struct ReferenceRouting {
  static void compute(const Route& op);
  static void compute(const SortPicks& op);
  static void compute(const Dispatch& op);
  static void compute(const Combine& op);
  static void compute(const RouteBackward& op);
};

}  // namespace accelbench
