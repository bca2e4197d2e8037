// Sums the sketches of a fingerprint from parts of each matrix, which may lie on different ranks.
#pragma once

#include <map>

#include "engine/ops/ops.hpp"
#include "engine/parallel/collectives.hpp"

namespace accelbench {

/// Bounds the temporaries of a sketch, and the part of a weight that is copied to see its update.
inline constexpr int64_t kSketchedAtOnce = int64_t{1} << 22;

/// A rectangle within a matrix.
struct Patch {
  int64_t first_row;
  int64_t first_column;
  Tensor values;
};

class Sketcher {
 public:
  /// `ops` draws the signs.
  Sketcher(Ops& ops, at::Device device) : ops_(ops), device_(device) {}

  /// Every rank must name the same keys, if only with no patches.
  void add(SketchKey key, const std::vector<Patch>& patches);
  /// Of all ranks' patches. It waits for the device.
  Fingerprint read(Collectives& world) const;

 private:
  Tensor signs(const std::string& name, int64_t first, int64_t count);

  Ops& ops_;
  at::Device device_;
  std::map<SketchKey, Tensor> sums_;  ///< fp64: the sum of squares, then the projections
};

}  // namespace accelbench
