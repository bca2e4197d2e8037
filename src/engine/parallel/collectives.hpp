// Collective operations on a group of ranks, and the three groups that a job has.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>

namespace accelbench {

/// Calling it waits for an operation: on a GPU the current stream waits, and the host goes on. Until then the
/// operation owns its tensor, which may be neither read nor written.
using Pending = std::function<void()>;

/// Each works in place, and starts after what is already queued on the device. A rank's `share` of a flat
/// tensor is its one of as many equal parts as there are ranks.
class Collectives {
 public:
  Collectives(int64_t rank, int64_t size) : rank_(rank), size_(size) {}
  virtual ~Collectives() = default;

  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }
  at::Tensor share(const at::Tensor& whole, int64_t of_rank) const {
    return whole.narrow(0, whole.numel() / size_ * of_rank, whole.numel() / size_);
  }

  /// Sums.
  virtual Pending all_reduce(const at::Tensor& values) = 0;
  /// Leaves the sum in this rank's share, and anything in the rest.
  virtual Pending reduce_scatter(const at::Tensor& whole) = 0;
  /// Fills in the other ranks' shares.
  virtual Pending all_gather(const at::Tensor& whole) = 0;
  virtual Pending broadcast(const at::Tensor& values, int64_t from_rank) = 0;

 private:
  int64_t rank_;
  int64_t size_;
};

/// For a group of one, which has nothing to do.
struct Alone final : Collectives {
  Alone() : Collectives(0, 1) {}

  static void done() {}
  Pending all_reduce(const at::Tensor& /*values*/) override { return done; }
  Pending reduce_scatter(const at::Tensor& /*whole*/) override { return done; }
  Pending all_gather(const at::Tensor& /*whole*/) override { return done; }
  Pending broadcast(const at::Tensor& /*values*/, int64_t /*from_rank*/) override { return done; }
};

inline std::shared_ptr<Collectives> alone() { return std::make_shared<Alone>(); }

/// This rank's groups along the axes of the job's Topology.
struct Mesh {
  std::shared_ptr<Collectives> world = alone();
  std::shared_ptr<Collectives> shards = alone();    ///< the ranks of this rank's copy
  std::shared_ptr<Collectives> replicas = alone();  ///< the ranks that hold this rank's shard
};

}  // namespace accelbench
