#include "analysis/plan/search.hpp"

#include <tuple>
#include <utility>

#include "analysis/plan/layout_memory.hpp"

namespace accelbench {
namespace {

using Sizes = std::vector<int64_t>;

/// The held size, or else those up to `most` that divide `whole`.
Sizes divisors(std::optional<int64_t> held, int64_t whole, int64_t most) {
  if (held) return whole % *held == 0 ? Sizes{*held} : Sizes{};
  Sizes found;
  for (int64_t size = 1; size <= std::min(whole, std::max<int64_t>(most, 1)); ++size) {
    if (whole % size == 0) found.push_back(size);
  }
  return found;
}

class LayoutSearch {
 public:
  LayoutSearch(const PlannedJob& asked, const HeldChoices& held, const Cluster& cluster)
      : asked_(asked),
        held_(held),
        cluster_(cluster),
        pace_(pace_on(cluster, asked.job).pace),
        trial_(asked) {
    try_splits();
  }

  std::vector<PlannedJob> found() {
    std::vector<PlannedJob> all;
    if (plain_.planned) {
      use_spare_memory(plain_.planned->job, cluster_.device.capacity.leaving(kUsualSpare));
      all.push_back(*plain_.planned);
    }
    if (other_.planned && other_.rate > plain_.rate * kBeyondRounding) all.push_back(*other_.planned);
    return all;
  }

 private:
  /// Simpler layouts come first, and keep a tie.
  static constexpr double kBeyondRounding = 1 + 1e-9;
  static constexpr int64_t kMostRanks = 64;  ///< in a pipeline, or a context or expert group
  static constexpr int64_t kMostVirtualStages = 5;
  static constexpr int64_t kLargestBatch = 16;
  static constexpr int64_t kShortestContext = 4096;

  struct Best {
    std::optional<PlannedJob> planned;
    double rate = 0;
  };

  void try_splits() {
    const int64_t devices = cluster_.devices;
    const Job& job = asked_.job;
    const int64_t experts = job.model.spec.typical_layer().mlp.experts();
    ParallelLayout& layout = trial_.layout;
    const int64_t most_context = std::min(job.seq_len / kShortestContext, kMostRanks);
    for (const int64_t context : divisors(held_.context, devices, most_context)) {
      for (const int64_t pipeline : divisors(held_.pipeline, devices / context, kMostRanks)) {
        for (const int64_t tensor :
             divisors(held_.tensor, devices / context / pipeline, cluster_.fabric.per_node)) {
          for (const int64_t expert : divisors(held_.expert, experts, kMostRanks)) {
            std::tie(layout.context, layout.pipeline, layout.tensor, layout.expert) =
                std::tie(context, pipeline, tensor, expert);
            trial_.job.topology.ranks = devices / layout.model_ranks();
            try_interleavings();
          }
        }
      }
    }
  }

  void try_interleavings() {
    ParallelLayout& layout = trial_.layout;
    const int64_t depth = asked_.job.model.spec.depth();
    const bool is_even = layout.pipeline > 1 && depth % layout.pipeline == 0;
    for (const int64_t stages :
         held_.virtual_stages ? Sizes{*held_.virtual_stages}
                              : divisors({}, is_even ? depth / layout.pipeline : 1, kMostVirtualStages)) {
      layout.virtual_stages = stages;
      stages_.clear();
      try_batches();
    }
  }

  void try_batches() {
    Job& job = trial_.job;
    if (!held_.global_batch) return try_strategies();
    if (*held_.global_batch % job.topology.ranks != 0) return;
    const int64_t samples = *held_.global_batch / job.topology.ranks;
    for (const int64_t size : divisors(held_.batch_size, samples, kLargestBatch)) {
      job.batch_size = size;
      job.grad_accum = samples / size;
      may_fit_ = false;
      try_strategies();
      if (!may_fit_) return;  // nor would a larger one
    }
  }

  void try_strategies() {
    const int64_t ranks = trial_.job.topology.ranks;
    const Parallel asked = held_.shard_size ? Parallel::hsdp : asked_.job.execution.parallel;
    if (trial_.copies(false) == 1 && !held_.shard_size)
      return try_one(asked, 1, asked_.layout.distributed_optimiser);
    const auto allows = [&](Parallel strategy) { return asked == Parallel::automatic || asked == strategy; };
    if (allows(Parallel::ddp)) {
      if (!asked_.layout.distributed_optimiser) try_one(Parallel::ddp, 1, false);
      try_one(Parallel::ddp, 1, true);
    }
    if (asked_.layout.distributed_optimiser) return;
    const int64_t group = held_.shard_size.value_or(std::min(cluster_.fabric.per_node, ranks));
    const bool has_groups = group < ranks && trial_.layout.model_ranks() == 1;
    if (ranks % group == 0 && (asked == Parallel::hsdp || (allows(Parallel::hsdp) && has_groups)))
      try_one(Parallel::hsdp, group, false);
    if (allows(Parallel::fsdp)) try_one(Parallel::fsdp, ranks, false);
  }

  void try_one(Parallel strategy, int64_t shard_size, bool distributed_optimiser) {
    Job& job = trial_.job;
    job.execution.parallel = strategy;
    job.execution.recompute = held_.recompute.value_or(0);
    job.topology.shard_size = shard_size;
    trial_.layout.distributed_optimiser = distributed_optimiser;
    const bool may_have_fit = std::exchange(may_fit_, true);
    // The stacks' interleaved schedules take micro-batches in rounds of one for each rank.
    const ParallelLayout& layout = trial_.layout;
    if (layout.virtual_stages > 1 && !held_.virtual_stages && job.grad_accum % layout.pipeline != 0) return;
    if (layout_fault(trial_)) return;
    if (stages_.empty()) stages_ = stages_of(trial_);
    Best& best = trial_.layout.is_plain() ? plain_ : other_;
    const auto rate = [&] {
      return static_cast<double>(job.global_batch()) /
             time_step(trial_, stages_, pace_, cluster_.fabric).seconds;
    };
    if (rate() <= best.rate * kBeyondRounding) return;  // recomputation could only slow it
    const Capacity& capacity = cluster_.device.capacity;
    if (!held_.recompute) recompute_to_fit(trial_, stages_, capacity);
    if (peak_memory(trial_, stages_, capacity.is_gpu).total() > capacity.bytes) {
      may_fit_ = may_have_fit;
      return;
    }
    if (const double found = rate(); found > best.rate * kBeyondRounding) best = {trial_, found};
  }

  const PlannedJob& asked_;
  const HeldChoices& held_;
  const Cluster& cluster_;
  Pace pace_;
  PlannedJob trial_;
  PipelineStages stages_;  ///< of `trial_`, once they are needed
  bool may_fit_ = false;   ///< some strategy at this batch size is not known to overflow
  Best plain_;
  Best other_;
};

}  // namespace

std::vector<PlannedJob> fastest_layouts(const PlannedJob& asked, const HeldChoices& held,
                                        const Cluster& cluster) {
  return LayoutSearch(asked, held, cluster).found();
}

std::vector<PlannedJob> lighter_layouts(const PlannedJob& asked, const HeldChoices& held,
                                        const Cluster& cluster) {
  std::vector<PlannedJob> all;
  const auto add = [&](const PlannedJob& lighter) {
    const std::vector<PlannedJob> found = fastest_layouts(lighter, held, cluster);
    all.insert(all.end(), found.begin(), found.end());
    return !found.empty();
  };
  PlannedJob lighter = asked;
  if (!asked.job.lora) {
    lighter.layout.adam_8bit = true;
    if (!asked.layout.adam_8bit) add(lighter);
    // Slices of full fine-tuning say nothing of LoRA's pace.
    if (!cluster.slices.empty()) return all;
    lighter = asked;
    lighter.job.lora = advised_lora(asked.job.model.spec);
    if (add(lighter)) return all;
  }
  lighter.layout.base = BaseWeights::nf4;
  if (asked.layout.base == BaseWeights::unquantised) add(lighter);
  return all;
}

}  // namespace accelbench
