#include "job/fitting.hpp"

#include "accelbench/error.hpp"
#include "job/memory_plan.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string smallest_slice_advice(const Job& job, const Capacity& capacity) {
  Job least = job;
  least.model.keep_layers(1);
  least.batch_size = 1;
  least.seq_len = std::min<int64_t>(job.seq_len, 512);
  for (const Precision precision : {job.execution.precision, Precision::bf16_pure}) {
    least.execution.precision = precision;
    if (!fits(least, capacity)) continue;
    return fmt::format("It would fit with --layers 1 --batch-size 1 --seq-len {} --precision {}.",
                       least.seq_len, name_of(precision));
  }
  return "Not even one layer would fit: try --lora-rank, or a narrower model such as --model smollm2-135m.";
}

}  // namespace

int64_t largest_that(int64_t most, const std::function<bool(int64_t)>& accepts) {
  int64_t low = 0;
  while (low < most) {
    const int64_t middle = (low + most + 1) / 2;
    if (accepts(middle)) {
      low = middle;
    } else {
      most = middle - 1;
    }
  }
  return low;
}

bool fits(const Job& job, const Capacity& capacity) {
  return plan_memory(job, capacity.is_gpu).total() <= capacity.bytes;
}

void choose_strategy(Job& job, const Capacity& capacity, std::optional<int64_t> hsdp_shards) {
  Execution& execution = job.execution;
  const int64_t group = hsdp_shards.value_or(std::min(capacity.ranks_per_node, job.topology.ranks));
  const auto use = [&](Parallel strategy) {
    execution.parallel = strategy;
    job.topology.shard_size = strategy == Parallel::ddp    ? 1
                              : strategy == Parallel::hsdp ? group
                                                           : job.topology.ranks;
  };
  const bool divides = job.topology.ranks % group == 0;
  if (!divides && (hsdp_shards || execution.parallel == Parallel::hsdp)) {
    throw BadInput(
        fmt::format("hsdp needs shard groups of one size, and {} does not divide {} ranks; choose a "
                    "--shard-size that does",
                    group, job.topology.ranks));
  }
  if (execution.parallel != Parallel::automatic) return use(execution.parallel);
  if (job.topology.ranks == 1) return;
  for (const Parallel strategy : {Parallel::ddp, Parallel::hsdp, Parallel::fsdp}) {
    if (strategy == Parallel::hsdp && (!divides || group == job.topology.ranks)) continue;
    use(strategy);
    if (fits(job, capacity)) return;
  }
}

int64_t largest_batch(const Job& job, const Capacity& capacity, std::optional<int64_t> rank_batch) {
  // Flash attention gives each sample a row of its grid.
  const int64_t most = capacity.is_gpu ? 65535 : 1 << 20;
  Job trial = job;
  int64_t batch = largest_that(std::min(rank_batch.value_or(most), most), [&](int64_t size) {
    trial.batch_size = size;
    if (rank_batch) trial.grad_accum = *rank_batch / size;
    return fits(trial, capacity);
  });
  while (batch > 1 && rank_batch.value_or(batch) % batch != 0) --batch;
  return std::max<int64_t>(batch, 1);
}

std::optional<int64_t> least_recomputation(Job job, const Capacity& capacity) {
  const int64_t layers = job.model.spec.depth();
  const int64_t choices = largest_that(layers + 1, [&](int64_t count) {
    job.execution.recompute = layers + 1 - count;
    return fits(job, capacity);
  });
  return choices > 0 ? std::optional(layers + 1 - choices) : std::nullopt;
}

void use_spare_memory(Job& job, const Capacity& capacity) {
  Execution& execution = job.execution;
  execution.has_room_for_dense_heads = true;
  execution.has_room_for_dense_heads = capacity.is_gpu && fits(job, capacity);
  execution.keeps_inputs = largest_that(job.model.spec.depth(), [&](int64_t layers) {
    execution.keeps_inputs = layers;
    return fits(job, capacity);
  });
}

std::vector<int64_t> rentable_counts(int64_t per_node, int64_t most_nodes) {
  std::vector<int64_t> counts;
  for (int64_t part = per_node; part % 2 == 0 && part > 2; part /= 2) counts.push_back(part / 2);
  if (per_node > 1) counts.push_back(1);
  std::ranges::reverse(counts);
  for (int64_t nodes = 1; nodes <= most_nodes; ++nodes) counts.push_back(nodes * per_node);
  return counts;
}

std::optional<Job> smallest_setup(const Job& job, const Capacity& capacity) {
  constexpr int64_t kMostNodes = 4096;
  const std::vector<int64_t> counts = rentable_counts(capacity.ranks_per_node, kMostNodes);
  // A CPU's ranks would share its memory.
  const int64_t choices = capacity.is_gpu ? std::ssize(counts) : 1;
  const auto setup = [&](int64_t choice) {
    Job trial = job;
    trial.topology.ranks = counts[choice - 1];
    trial.topology.shard_size = trial.topology.ranks;
    trial.execution.recompute = kAllLayers;
    trial.execution.keeps_inputs = 0;
    trial.execution.has_room_for_dense_heads = false;
    return trial;
  };
  // One device needs no room for gathered weights, so it may serve where two do not.
  const int64_t too_small = fits(setup(1), capacity)
                                ? 0
                                : largest_that(choices, [&](int64_t n) { return !fits(setup(n), capacity); });
  if (too_small == choices) return std::nullopt;
  Job found = setup(too_small + 1);
  found.execution.recompute = *least_recomputation(found, capacity);
  found.execution.parallel = Parallel::automatic;
  choose_strategy(found, capacity, std::nullopt);
  return found;
}

Lora advised_lora(const ModelSpec& model) { return {16, 32, lora_targets_in(model, {})}; }

std::vector<std::string> remedies(const Job& job, const Capacity& capacity) {
  std::vector<std::string> found;
  const auto try_change = [&](const std::string& remedy, void (*change)(Job&)) {
    Job changed = job;
    change(changed);
    if (fits(changed, capacity)) return found.push_back(remedy);
    changed.execution.recompute = kAllLayers;
    if (fits(changed, capacity)) found.push_back(remedy + " --recompute full");
  };
  const auto try_lowering = [&](const char* option, int64_t current, void (*set)(Job&, int64_t)) {
    const int64_t value = largest_that(current, [&](int64_t trial) {
      Job changed = job;
      set(changed, trial);
      return fits(changed, capacity);
    });
    if (value > 0) found.push_back(fmt::format("{} {}", option, value));
  };
  if (job.topology.shard_size < job.topology.ranks)
    try_change("--parallel fsdp", [](Job& j) { j.topology.shard_size = j.topology.ranks; });
  if (const auto layers = least_recomputation(job, capacity))
    found.push_back(fmt::format("--recompute {}", *layers));
  try_lowering("--batch-size", job.batch_size, [](Job& j, int64_t value) { j.batch_size = value; });
  try_lowering("--seq-len", job.seq_len, [](Job& j, int64_t value) { j.seq_len = value; });
  if (job.execution.precision != Precision::fp32 && job.topology.shard_size > 1 &&
      !job.execution.reduces_in_bf16)
    try_change("--reduce-in bf16", [](Job& j) { j.execution.reduces_in_bf16 = true; });
  if (job.execution.precision != Precision::bf16_pure)
    try_change("--precision bf16-pure", [](Job& j) { j.execution.precision = Precision::bf16_pure; });
  if (!job.lora) try_change("--lora-rank 16", [](Job& j) { j.lora = advised_lora(j.model.spec); });
  // Where recomputation alone will do, it needs no second change.
  if (least_recomputation(job, capacity))
    std::erase_if(found, [](const std::string& remedy) { return remedy.ends_with(" --recompute full"); });
  return found;
}

std::string what_would_fit(const Job& job, const Capacity& capacity) {
  std::vector<std::string> changes = remedies(job, capacity);
  const int64_t layers = largest_that(job.model.spec.depth(), [&](int64_t depth) {
    Job slice = job;
    slice.model.keep_layers(depth);
    return fits(slice, capacity);
  });
  if (layers > 0) changes.push_back(fmt::format("--layers {}", layers));
  return changes.empty() ? smallest_slice_advice(job, capacity)
                         : fmt::format("It would fit with {}.", join(changes, ", or "));
}

}  // namespace accelbench
