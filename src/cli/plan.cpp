// `plan`: what a job needs of its devices, and how fast it could go, by arithmetic alone.
#include <numeric>
#include <set>

#include "analysis/plan/layout_memory.hpp"
#include "analysis/plan/ranking.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/plan_options.hpp"

namespace accelbench {
namespace {

/// Makes the job and the accelerators of the slices the defaults, which the given options override.
std::vector<MeasuredSlice> start_from_slices(PlanOptions& options) {
  if (options.slices.size() % 2 != 0 || options.slices.size() > 32)
    options.refuse("slices", "it needs two files for each accelerator");
  std::vector<MeasuredSlice> slices;
  std::ranges::transform(options.slices, std::back_inserter(slices), read_slice);
  if (slices.empty()) return slices;
  std::set<std::string> names;
  for (const MeasuredSlice& slice : slices) names.insert(slice.result.accelerator);
  options.accelerator = join({names.begin(), names.end()}, ",");
  options.job = request_of(slices.front());
  if (options.has("global-batch")) options.job.grad_accum.reset();
  options.store();
  return slices;
}

void check_plan_options(const PlanOptions& options) {
  for (const char* option : {"bandwidth", "shard-bandwidth", "latency"}) {
    if (!options.is_projected() && options.has(option))
      options.refuse(option, "it is used only in a projection, so give --mfu or --slices too");
  }
  for (const char* option : {"bandwidth", "shard-bandwidth"}) {
    if (options.has(option) && options.accelerators().size() > 1)
      options.refuse(option, "it is of one accelerator; give each its own with --probe");
  }
  if (options.claim && options.is_search())
    options.refuse("claim", "it is held against one set-up, not a search");
  if (options.claim && !options.job.model)
    options.refuse("claim", "give the model that this speed is claimed for, with --model");
}

void require_layout(const PlanOptions& options, const PlannedJob& planned) {
  if (const std::optional<BadOption> fault = layout_fault(planned))
    options.refuse(fault->option(), fault->what());
}

void require_divisible(const PlanOptions& options, int64_t devices) {
  if (const int64_t ranks = options.layout().model_ranks(); devices % ranks != 0) {
    options.refuse("devices", fmt::format("it must be a multiple of the {} ranks that tensor, pipeline and "
                                          "context parallelism take",
                                          ranks));
  }
}

PlannedJob planned_job(const PlanOptions& options, const Cluster& cluster) {
  const ParallelLayout layout = options.layout();
  const Capacity& capacity = cluster.device.capacity;
  if (layout.is_plain()) return {options.resolve(options.job, cluster.devices, capacity)};
  require_divisible(options, cluster.devices);
  JobRequest request = options.job;
  if (request.batch_size == kFitToMemory)
    options.refuse("batch-size", "another stack's layout needs a number; --search chooses one");
  // A step then has as many samples as it would under data parallelism alone.
  if (!options.has("grad-accum") && !request.global_batch)
    request.grad_accum = request.grad_accum.value_or(1) * layout.model_ranks();
  PlannedJob planned{options.resolve(request, cluster.devices / layout.model_ranks()), layout};
  if (request.shard_size && request.execution.parallel != Parallel::hsdp)
    options.refuse("shard-size", "in another stack's layout it goes only with --parallel hsdp");
  if (request.execution.parallel != Parallel::automatic)
    choose_strategy(planned.job, capacity, request.shard_size);
  require_layout(options, planned);
  const PipelineStages stages = stages_of(planned);
  shard_to_fit(planned, stages, capacity);
  if (request.execution.recompute == kFitToMemory) recompute_to_fit(planned, stages, capacity);
  return planned;
}

/// `global_batch` is that of every row, unless --grad-accum holds the number of micro-batches.
Ranking rank_layouts(const PlanOptions& options, const std::vector<Cluster>& clusters,
                     std::optional<int64_t> global_batch) {
  JobRequest request = options.job;
  request.global_batch.reset();
  const PlannedJob asked{options.resolve(request, 1), options.layout()};
  const Job& job = asked.job;
  HeldChoices held = options.degrees;
  held.shard_size = request.shard_size;
  if (request.batch_size != kFitToMemory && (options.has("batch-size") || !options.slices.empty()))
    held.batch_size = request.batch_size;
  if (options.has("recompute") && request.execution.recompute != kFitToMemory)
    held.recompute = job.execution.recompute;
  if (options.has("grad-accum")) return {asked, held, clusters};

  int64_t devices = 1;
  for (const Cluster& cluster : clusters) {
    devices = std::lcm(devices, cluster.devices);
    if (!global_batch && devices > kLargestCount / job.rank_batch())
      options.refuse("devices", "no global batch suits all of these; give --global-batch or --grad-accum");
    devices = std::min(devices, kLargestCount);
  }
  held.global_batch = global_batch.value_or(devices * job.rank_batch());
  return {asked, held, clusters};
}

/// What is wrong with the given options whatever the search may choose.
void check_search(const PlanOptions& options, const std::vector<Cluster>& clusters, const Job& job) {
  if (options.has("grad-accum") && options.has("global-batch"))
    options.refuse("grad-accum", "a search holds either that or --global-batch");
  const Parallel strategy = job.execution.parallel;
  if (options.job.shard_size && (strategy == Parallel::ddp || strategy == Parallel::fsdp))
    options.refuse("shard-size", "it goes only with --parallel hsdp or auto");
  for (const Cluster& cluster : clusters) {
    require_divisible(options, cluster.devices);
    if (cluster.devices % options.job.shard_size.value_or(1) != 0)
      options.refuse("shard-size", fmt::format("it must divide the {} devices", cluster.devices));
  }
  PlannedJob ample{job, options.layout()};
  ample.job.topology.ranks = ample.layout.expert;
  ample.job.grad_accum = kLargestCount;
  if (!options.degrees.pipeline && ample.layout.virtual_stages > 1) ample.layout.pipeline = 2;
  require_layout(options, ample);
}

int run_search(const PlanOptions& options, const std::vector<Cluster>& clusters) {
  JobRequest request = options.job;
  request.global_batch.reset();
  const Job job = options.resolve(request, 1);
  check_search(options, clusters, job);
  Outputs outputs(options, {job.model.config_path});
  const Ranking ranking = rank_layouts(options, clusters, options.job.global_batch);
  outputs.write("output", dump_json(ranking.json()));
  outputs.finish(ranking.text());
  return kExitOk;
}

/// Nothing where the speeds that would rank the rows are unknown.
std::optional<Ranking> advice_for(const PlanOptions& options, const Cluster& cluster, const Job& job) {
  const std::optional<Accelerator>& row = cluster.device.datasheet;
  if (!peak_for(row, job.execution.precision) || !row->link_gb_per_s) return std::nullopt;
  return rank_layouts(options, {cluster}, job.global_batch());
}

int run_plan(PlanOptions& options) {
  if (options.job.execution.engine != Engine::native)
    options.refuse("engine", "plan counts only for our own");
  const std::vector<MeasuredSlice> slices = start_from_slices(options);
  check_plan_options(options);
  const std::vector<Cluster> clusters = clusters_of(options, slices);
  const Cluster& cluster = clusters.front();
  options.job.defaults_to_gpu_slice = cluster.device.capacity.is_gpu;
  options.job.is_only_counted = true;
  options.job.execution.audit = !options.no_audit;
  if (options.is_search()) return run_search(options, clusters);

  const PlannedJob planned = planned_job(options, cluster);
  Outputs outputs(options, {planned.job.model.config_path});
  Plan plan(cluster.device, planned);
  const bool is_possible = !options.claim || plan.add_claim(*options.claim);
  if (options.is_projected()) plan.add_projection(project_step(planned, cluster));
  Json json = plan.json();
  const std::optional<Ranking> advice =
      json["fits"] == false ? advice_for(options, cluster, planned.job) : std::nullopt;
  if (advice) json["alternatives"] = advice->advice_json();
  outputs.write("output", dump_json(json));
  outputs.finish(plan.text() + (advice ? advice->advice_text() : ""));
  return is_possible ? kExitOk : kExitCheckFailed;
}

}  // namespace

Command plan_command() {
  return {{"plan",
           "Estimate a job's memory and best possible speed, without running it",
           {"--accelerator h100 --model llama2-70b --devices 16 --recompute auto",
            "--accelerator h100,mi300x --model llama2-70b --devices 8,16 --mfu 0.45 --network 8x400Gbps",
            "--slices 2-layers.json 4-layers.json --devices 64 --bandwidth 300"}},
          run_plan};
}

}  // namespace accelbench
