// Choosing a job's set-up so that it fits its devices, by the memory plan.
#pragma once

#include <optional>
#include <string>

#include "core/job.hpp"

namespace accelbench {

struct Capacity {
  bool is_gpu;
  double bytes;  ///< for each rank
  int64_t ranks_per_node = 1;
};

bool fits(const Job& job, const Capacity& capacity);

/// Settles the strategy and the shard size. `auto` becomes the first of ddp, hsdp and fsdp that fits, or
/// fsdp, and stays as it is on one rank. `hsdp_shards` is --shard-size. Throws BadInput if that cannot divide
/// the ranks.
void choose_strategy(Job& job, const Capacity& capacity, std::optional<int64_t> hsdp_shards);

/// The largest batch size that leaves a tenth of the memory free, or 1. With a `rank_batch`, one that divides
/// it.
int64_t largest_batch(const Job& job, const Capacity& capacity, std::optional<int64_t> rank_batch);

/// The job on the fewest devices that hold it, in whole nodes beyond the first, and with the least
/// recomputation there. Nothing if no number does.
std::optional<Job> smallest_setup(const Job& job, const Capacity& capacity);

/// A sentence on the changes of one option that would make `job` fit.
std::string what_would_fit(const Job& job, const Capacity& capacity);

}  // namespace accelbench
