// Collectives between threads that are as late as a GPU's stream may be: each runs only when it is waited
// for. Until then its tensor holds NaN, so an early read spoils the result, and an early write is seen.
#pragma once

#include <ATen/ops/zeros_like.h>
#include <gtest/gtest.h>

#include <barrier>
#include <cmath>
#include <deque>
#include <thread>

#include "engine/parallel/collectives.hpp"
#include "tests/engine/training.hpp"

namespace accelbench {

struct Meeting {
  explicit Meeting(int64_t ranks) : arrivals(ranks), inputs(ranks) {}

  std::barrier<> arrivals;
  std::vector<at::Tensor> inputs;
};

class LateCollectives final : public Collectives {
 public:
  LateCollectives(Meeting& meeting, int64_t rank)
      : Collectives(rank, std::ssize(meeting.inputs)), meeting_(meeting) {}

  Pending all_reduce(const at::Tensor& values) override {
    return later(values, [this, values] { values.copy_(sum()); });
  }
  Pending reduce_scatter(const at::Tensor& whole) override {
    return later(whole, [this, whole] { share(whole, rank()).copy_(share(sum(), rank())); });
  }
  Pending all_gather(const at::Tensor& whole) override {
    return later(whole, [this, whole] {
      for (int64_t from = 0; from < size(); ++from)
        share(whole, from).copy_(share(meeting_.inputs[from], from));
    });
  }
  Pending broadcast(const at::Tensor& values, int64_t from_rank) override {
    return later(values, [this, values, from_rank] { values.copy_(meeting_.inputs[from_rank]); });
  }

 private:
  at::Tensor sum() const {
    at::Tensor total = at::zeros_like(meeting_.inputs.front());
    for (const at::Tensor& input : meeting_.inputs) total.add_(input);
    return total;
  }

  Pending later(const at::Tensor& owned, const std::function<void()>& operation) {
    const at::Tensor input = owned.clone();
    owned.fill_(NAN);
    return [this, owned, input, operation] {
      EXPECT_TRUE(owned.isnan().all().item<bool>()) << "a tensor was written while a collective owned it";
      meeting_.inputs[rank()] = input;
      meeting_.arrivals.arrive_and_wait();
      operation();
      meeting_.arrivals.arrive_and_wait();
    };
  }

  Meeting& meeting_;
};

/// Rank 0's record.
inline RunRecord train_on_threads(const Job& job) {
  const int64_t shards = job.topology.shard_size;
  Meeting world(job.topology.ranks);
  std::deque<Meeting> shard_groups;
  std::deque<Meeting> replica_groups;
  for (int64_t i = 0; i < job.topology.replicas(); ++i) shard_groups.emplace_back(shards);
  for (int64_t i = 0; i < shards; ++i) replica_groups.emplace_back(job.topology.replicas());

  const Runtime runtime = cpu_runtime(job);
  std::vector<RunRecord> records(job.topology.ranks);
  std::vector<std::jthread> threads;
  threads.reserve(job.topology.ranks);
  for (int64_t rank = 0; rank < job.topology.ranks; ++rank) {
    const Mesh mesh{std::make_shared<LateCollectives>(world, rank),
                    std::make_shared<LateCollectives>(shard_groups[rank / shards], rank % shards),
                    std::make_shared<LateCollectives>(replica_groups[rank % shards], rank / shards)};
    threads.emplace_back([&, rank, mesh] { records[rank] = Training(job, runtime, mesh).run(); });
  }
  threads.clear();
  return records.front();
}

}  // namespace accelbench
