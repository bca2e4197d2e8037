// The fastest layouts of a job that fit some devices.
#pragma once

#include "analysis/plan/projection.hpp"

namespace accelbench {

/// What the user has settled. The search varies the rest.
struct HeldChoices {
  std::optional<int64_t> tensor;
  std::optional<int64_t> pipeline;
  std::optional<int64_t> virtual_stages;
  std::optional<int64_t> context;
  std::optional<int64_t> expert;
  std::optional<int64_t> batch_size;
  std::optional<int64_t> recompute;
  std::optional<int64_t> shard_size;
  /// Without it, each layout takes the job's own number of micro-batches.
  std::optional<int64_t> global_batch;
};

/// The fastest plain layout that fits, and the fastest other one if it is faster. Both keep the kind of
/// fine-tuning of `asked`, and its strategy unless that is `auto`.
std::vector<PlannedJob> fastest_layouts(const PlannedJob& asked, const HeldChoices& held,
                                        const Cluster& cluster);

/// Those of the nearest kinds of fine-tuning that fit: with 8-bit Adam, and with LoRA or else QLoRA.
std::vector<PlannedJob> lighter_layouts(const PlannedJob& asked, const HeldChoices& held,
                                        const Cluster& cluster);

}  // namespace accelbench
