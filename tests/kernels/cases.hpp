// The one list of cases, which drives the tests and the benchmarks of every back end: CPU, emulated GPU and
// real GPU.
#pragma once

#include <optional>

#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {

using Shapes = std::vector<RowShape>;

struct Sweep {
  Shapes shapes;
  Check check;
};

struct Case {
  std::string name;
  std::vector<Sweep> sweeps;
  /// The size at which the benchmarks time the first sweep's check, and its FLOPs if they bound it.
  std::optional<RowShape> timed;
  double flops = 0;
};

/// The common ones, then the back end's own.
std::vector<Case> cases_of(const Backend& backend);

/// What a GPU takes from its vendor's libraries.
std::vector<Case> cpu_only_cases();

}  // namespace accelbench::kernels::testing
