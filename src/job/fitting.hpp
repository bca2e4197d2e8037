// Choosing a job's set-up so that it fits its devices, by the memory plan.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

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

/// The largest value in [1, most] that is accepted, or 0. All below an accepted value must be too.
int64_t largest_that(int64_t most, const std::function<bool(int64_t)>& accepts);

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

/// The numbers of devices that are rented, rising: one, a node halved and halved again, and whole nodes.
std::vector<int64_t> rentable_counts(int64_t per_node, int64_t most_nodes);

/// The job on the fewest of those that hold it, and with the least recomputation there. Nothing if no number
/// does.
std::optional<Job> smallest_setup(const Job& job, const Capacity& capacity);

/// What --lora-rank 16 gives.
Lora advised_lora(const ModelSpec& model);

/// The options that would make `job` fit with all its layers: changes of one option, and of two where
/// recomputation must help.
std::vector<std::string> remedies(const Job& job, const Capacity& capacity);

/// A sentence on those for a run, which may also time a slice.
std::string what_would_fit(const Job& job, const Capacity& capacity);

}  // namespace accelbench
