// Brings each FSDP unit's whole weights to the model in time, and takes its gradients to the ranks that own
// them. The units are the embedding, each block with its adapters, and the head.
//
// Unsharded, the model works on the groups' own buffers. Sharded, unit u has slot u % 2, so its views never
// move.
#pragma once

#include "engine/model/parameters.hpp"
#include "engine/parallel/collectives.hpp"
#include "engine/timing.hpp"

namespace accelbench {

/// A micro-batch's place in its step.
struct BatchPlace {
  bool is_first = true;
  bool is_last = true;
};

class FsdpUnits {
 public:
  FsdpUnits(const JobLayout& layout, const std::vector<ParameterGroup>& groups, const Execution& execution,
            Mesh mesh);

  size_t count() const { return units_.size(); }
  /// There are several only of Part::adapter_b.
  std::vector<Weight> weights(size_t unit, Role role, Part part) const;
  Weight weight(size_t unit, Role role, Part part = Part::model) const;

  /// Makes a unit's values readable, and starts on those of `next`, a neighbour, in the other slot.
  void fetch(size_t unit, std::optional<size_t> next, PhaseClock& clock);
  /// After the weights have changed.
  void forget_fetched();

  /// A unit's gradients may be added to between these two. The first returns true if those that a GEMM makes
  /// hold nothing yet, and must be overwritten, which spares clearing and reading them. Replicas are summed
  /// after a step's last micro-batch.
  bool open_gradients(size_t unit, BatchPlace place, PhaseClock& clock);
  void close_gradients(size_t unit, BatchPlace place);
  /// Afterwards each group's `grad` is its shard of the whole job's gradient.
  void finish_gradients(PhaseClock& clock);

 private:
  /// One group within a unit, whole.
  struct Binding {
    const ParameterGroup* group;
    Tensor values;
    Tensor grads;
    bool is_first_use;  ///< in a backward pass; a tied embedding has two
    bool is_last_use;
    std::vector<Tensor> cleared;  ///< the parts of `grads` that no GEMM overwrites
  };
  struct Reduction {
    const Binding* binding;
    Pending pending;
    bool starts_shard;
    bool completes_shard;
  };
  struct Slot {
    std::optional<size_t> unit;
    std::vector<Pending> gathers;
    std::vector<Reduction> reductions;
  };

  bool is_sharded() const { return mesh_.shards->size() > 1; }
  Slot& slot_of(size_t unit) { return slots_[unit % JobLayout::kSlots]; }
  void start_gather(size_t unit, PhaseClock& clock);
  void collect_reductions(Slot& slot, PhaseClock& clock);
  void sum_replicas(const ParameterGroup& group);

  Mesh mesh_;
  std::vector<std::vector<Binding>> units_;
  std::array<Slot, JobLayout::kSlots> slots_;
  std::vector<Pending> replica_sums_;
};

}  // namespace accelbench
