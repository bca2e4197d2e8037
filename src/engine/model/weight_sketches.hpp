// The fingerprint's sketches of the first gradient, and of the first update that moves the weights.
#pragma once

#include <functional>

#include "engine/model/parameters.hpp"
#include "engine/ops/sketcher.hpp"

namespace accelbench {

class WeightSketches {
 public:
  /// Of several replicas only one `contributes`.
  WeightSketches(Sketcher& sketcher, bool contributes) : sketcher_(sketcher), contributes_(contributes) {}

  void add_gradient(const ParameterGroup& group);
  /// Calls `update`, and sketches what it did to evenly spaced rows of each matrix.
  void add_update(const ParameterGroup& group, const std::function<void()>& update);

 private:
  /// Every `stride`-th row of a matrix of the group, as far as `shard` holds it. The rows of the matrices
  /// that share a key are numbered on from one to the next.
  std::vector<Patch> patches(SketchKey key, const ParameterGroup& group, const Tensor& shard,
                             const TensorSpec& matrix, int64_t stride);

  Sketcher& sketcher_;
  bool contributes_;
  std::map<SketchKey, int64_t> rows_so_far_;
};

}  // namespace accelbench
