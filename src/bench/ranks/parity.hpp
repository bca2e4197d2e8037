// Whether ranks that should hold the same weights and moments still do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace accelbench {

struct Disagreement {
  std::vector<int64_t> ranks;  ///< empty if all agree
  /// Whether a majority of their replicas outvotes them. Of two that differ, either may be the wrong one.
  bool is_outvoted = true;

  std::string text() const;
};

/// `digests` has one entry a rank. Ranks whose numbers differ by a multiple of `shard_size` are replicas.
Disagreement find_disagreement(const std::vector<std::string>& digests, int64_t shard_size);

}  // namespace accelbench
