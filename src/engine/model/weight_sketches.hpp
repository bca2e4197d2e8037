// The fingerprint's sketches of the first gradient, and of the first update that moves the weights.
//
// Q, K and V count as one matrix, as do gate and up, and a norm's weight is one column. Biases are left out.
// A gradient's sketch takes every row. An update's takes rows 0, s, 2s and so on of each matrix, where s is
// its number of elements over kSketchedAtOnce, rounded up. The rows that one sketch takes are numbered from
// 0, through its matrices in the order of their gradients' keys, and in the buffer's order where those are
// equal.
#pragma once

#include "engine/model/parameters.hpp"
#include "engine/ops/sketcher.hpp"

namespace accelbench {

class WeightSketches {
 public:
  /// Of several replicas only one `contributes`.
  WeightSketches(Sketcher& sketcher, bool contributes) : sketcher_(sketcher), contributes_(contributes) {}

  void add_gradient(const ParameterGroup& group);
  /// Calls `update`, and sketches what it did to evenly spaced rows of each matrix in the shard `weights`.
  void add_update(const ParameterGroup& group, const Tensor& weights, const std::function<void()>& update);

 private:
  /// Every `stride`-th row of a matrix of the group, as far as `shard` holds it.
  std::vector<Patch> patches(SketchKey key, const ParameterGroup& group, const Tensor& shard,
                             const TensorSpec& matrix, int64_t stride);

  Sketcher& sketcher_;
  bool contributes_;
  std::map<SketchKey, int64_t> rows_so_far_;
};

}  // namespace accelbench
