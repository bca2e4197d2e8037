// The groups of weights of one job, the order in which a step needs them, and how ranks divide them.
#pragma once

#include <array>
#include <vector>

#include "job/job.hpp"
#include "job/model_layout.hpp"

namespace accelbench {

/// What must be on the device at once: the embedding, one block with its adapters, or the head.
using FsdpUnit = std::vector<size_t>;

struct JobLayout {
  explicit JobLayout(const Job& job, Detail detail = Detail::tensors);

  /// Every shard of a group is this long, so the last ones may end in padding.
  int64_t shard_elements(size_t group) const;
  int64_t padded_elements(size_t group) const { return shard_elements(group) * shards; }

  /// Sharded units take turns in two slots, so that one is fetched while the other is used.
  static constexpr size_t kSlots = 2;
  struct SlotElements {
    int64_t values = 0;
    int64_t gradients = 0;
  };
  std::array<SlotElements, kSlots> slot_elements() const;

  int64_t shards;
  std::vector<GroupLayout> groups;  ///< those of model_layout(), then each layer's adapters
  std::vector<FsdpUnit> units;      ///< in the order of the forward pass; a tied embedding is in two
};

int64_t trainable_parameter_count(const Job& job);

/// Of all the trained weights and their two moments.
double checkpoint_bytes(const Job& job);

}  // namespace accelbench
