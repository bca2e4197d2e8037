// Choosing a job's set-up so that it fits its devices, by the memory plan.
#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"

namespace accelbench {

struct Capacity {
  bool is_gpu;
  double bytes;  ///< for each rank
  int64_t ranks_per_node = 1;

  Capacity leaving(double spare) const { return {is_gpu, bytes * (1 - spare), ranks_per_node}; }
};

/// The shares of memory that choices leave free: `--batch-size max`, and those that only trade memory for
/// speed.
inline constexpr double kSpareOfLargestBatch = 0.1;
inline constexpr double kUsualSpare = 0.05;

bool fits(const Job& job, const Capacity& capacity);

/// Settles the strategy and the shard size. `auto` becomes the first of ddp, hsdp and fsdp that fits, or
/// fsdp, and stays as it is on one rank. `hsdp_shards` is --shard-size. Throws BadInput if that cannot divide
/// the ranks.
void choose_strategy(Job& job, const Capacity& capacity, std::optional<int64_t> hsdp_shards);

/// The largest batch size that fits, or 1. With a `rank_batch`, one that divides it.
int64_t largest_batch(const Job& job, const Capacity& capacity, std::optional<int64_t> rank_batch);

/// The fewest recomputed layers with which the job fits, if there is such a number.
std::optional<int64_t> least_recomputation(Job job, const Capacity& capacity);

/// Spends what memory is left on speed, in ways that need no option.
void use_spare_memory(Job& job, const Capacity& capacity);

/// The job on the fewest devices that hold it, in whole nodes beyond the first, and with the least
/// recomputation there. Nothing if no number does.
std::optional<Job> smallest_setup(const Job& job, const Capacity& capacity);

/// A sentence on the changes of one option that would make `job` fit.
std::string what_would_fit(const Job& job, const Capacity& capacity);

}  // namespace accelbench
