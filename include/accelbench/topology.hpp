// How a job's ranks divide the model and the batch.
#pragma once

#include <cstdint>
#include <vector>

namespace accelbench {

/// The ranks along `dp_shard` hold one copy of the model between them, and have consecutive numbers. Those
/// along `dp_replicate` hold the same shard.
enum class Axis { dp_replicate, dp_shard };

struct Topology {
  int64_t ranks = 1;
  int64_t shard_size = 1;

  int64_t replicas() const { return ranks / shard_size; }
  int64_t size(Axis axis) const { return axis == Axis::dp_shard ? shard_size : replicas(); }
  int64_t index(Axis axis, int64_t rank) const { return rank / stride(axis) % size(axis); }

  /// The ranks that differ from `rank` along this axis alone, in order.
  std::vector<int64_t> group(Axis axis, int64_t rank) const {
    std::vector<int64_t> members(size(axis));
    for (int64_t i = 0; i < size(axis); ++i) members[i] = rank + (i - index(axis, rank)) * stride(axis);
    return members;
  }

 private:
  int64_t stride(Axis axis) const { return axis == Axis::dp_shard ? 1 : shard_size; }
};

}  // namespace accelbench
