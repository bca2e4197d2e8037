// Whether ranks that should hold the same weights and moments still do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "accelbench/topology.hpp"

namespace accelbench {

struct Disagreement {
  std::vector<int64_t> ranks;  ///< empty if all agree
  /// Whether a majority of their replicas outvotes them. Of two that differ, either may be the wrong one.
  bool is_outvoted = true;

  std::string text() const;
};

/// `digests` has one entry a rank.
Disagreement find_disagreement(const std::vector<std::string>& digests, const Topology& topology);

}  // namespace accelbench
