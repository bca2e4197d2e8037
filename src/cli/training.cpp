// `throughput` and `convergence`: one training run, timed or not.
#include <cstdlib>

#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "bench/stop_signal.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/training_outputs.hpp"
#include "core/host.hpp"
#include "engine/engine.hpp"

namespace accelbench {
namespace {

/// Several copies would share one device and one file, and each would report it as its own.
void refuse_several_ranks() {
  for (const auto& [rank, size] : {std::pair("RANK", "WORLD_SIZE"),
                                   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const char* ranks = std::getenv(size);
    if (std::getenv(rank) == nullptr || ranks == nullptr) continue;
    if (parse_integer(ranks).value_or(1) <= 1) return;
    throw BadInput(
        concat(size, " is ", ranks, ", but this version trains on one device; start a single process"));
  }
}

RunPlan run_plan_from(const Arguments& arguments, Benchmark benchmark, Warnings& warnings) {
  RunPlan plan{.eval_every = arguments.integer("eval-every", 0, kMostSteps).value_or(0)};
  if (benchmark == Benchmark::convergence) {
    if (arguments.has("warmup") || arguments.has("replicates"))
      warnings.add("convergence ignores --warmup and --replicates; --lr-warmup sets the rate's warm-up");
    plan.untimed_steps = arguments.integer("steps", 0, kMostSteps).value_or(500);
    return plan;
  }
  plan.steps_per_replicate = arguments.integer("steps", 0, kMostSteps).value_or(50);
  if (plan.steps_per_replicate == 0) {
    if (!arguments.has("save-model")) arguments.refuse("steps", "there would be nothing to time");
    return plan;
  }
  plan.untimed_steps = arguments.integer("warmup", 0, kMostSteps).value_or(10);
  plan.replicates = arguments.integer("replicates", 1, 1000).value_or(3);
  if (arguments.flag("graph") && plan.untimed_steps <= kStepsBeforeCapture) {
    arguments.refuse("warmup", concat("--graph needs ", kStepsBeforeCapture + 1,
                                      " or more, so that the capture is not timed"));
  }
  return plan;
}

TrainingData data_from(const Arguments& arguments, Result& result) {
  const bool is_asked_for =
      result.plan.eval_every > 0 || arguments.has("eval-data") || arguments.has("eval-samples");
  const bool is_usual = result.benchmark == Benchmark::convergence && result.job.data == "synthetic";
  const int64_t samples =
      is_asked_for || is_usual ? arguments.integer("eval-samples", 0, 1 << 20).value_or(8) : 0;
  TrainingData data =
      prepare_data(result.job, {samples, arguments.text("eval-data").value_or("")}, result.warnings);
  if (samples > 0 && data.held_out.count == 0) {
    throw BadInput(arguments.has("eval-data")
                       ? *arguments.text("eval-data") + " has no sample with a target"
                       : result.job.data +
                             " has no samples left over for a held-out loss; name some with --eval-data");
  }
  result.digests.data = data.train.digest;
  result.held_out_samples = data.held_out.count;
  result.held_out_digest = data.held_out.digest;
  return data;
}

void train(Result& result, const TrainingData& data, const PretrainedWeights* pretrained,
           const HardwareTable& table, const TrainingOutputs& outputs) {
  const Job& job = result.job;
  const std::unique_ptr<Trainer> trainer =
      make_trainer(job, result.device, data.train, pretrained, result.warnings);
  TelemetrySampler sampler(open_sensor(result.device));
  result.record = run_training(*trainer, result.plan, data.held_out,
                               [&](bool is_timed) { sampler.set_running(is_timed); });
  result.engine = trainer->facts();
  result.telemetry = sampler.finish(result.warnings);
  if (result.record.status != RunStatus::failed) result.fingerprint = trainer->fingerprint();
  result.throughput =
      measure_throughput(job, result.plan, result.record,
                         peak_for(table.identify(result.device), job.execution.precision), result.warnings);
  if (result.throughput && result.device.is_gpu && !result.telemetry)
    log_info("no power readings: neither NVML nor amdgpu's sysfs knows this device");
  outputs.save_training(*trainer, data.train, result);
}

int exit_code_of(const RunRecord& record) {
  if (record.status == RunStatus::complete) return kExitOk;
  log_error(record.reason);
  if (record.status == RunStatus::interrupted) return kExitSignalBase + stop_signal();
  return record.status == RunStatus::diverged ? kExitCheckFailed : kExitRunFailed;
}

int run_benchmark(const Arguments& arguments, Benchmark benchmark) {
  require_engine();
  refuse_several_ranks();
  Result result{
      .benchmark = benchmark, .libtorch_version = libtorch_version(), .started_at = utc_timestamp()};
  const HardwareTable table = hardware_table_from(arguments);
  result.device = device_from(arguments, table, result.warnings);
  result.accelerator = table.short_name(result.device);
  result.plan = run_plan_from(arguments, benchmark, result.warnings);

  Job& job = result.job;
  job =
      job_from(arguments, benchmark == Benchmark::throughput && result.device.is_gpu ? DefaultModel::gpu_slice
                                                                                     : DefaultModel::tiny);
  job.total_steps = result.plan.total_steps();
  job.execution.fingerprint = benchmark == Benchmark::convergence;
  check_job_runs_on(job, result.device, result.warnings);
  check_job_fits(job, result.device);

  const TrainingData data = data_from(arguments, result);
  std::optional<PretrainedWeights> pretrained;
  if (!job.model.weights_folder.empty())
    result.digests.weights = pretrained.emplace(job.model, result.warnings).digest();
  const TrainingOutputs outputs(arguments, result, data.train);

  log_info(concat(name_of(benchmark), ": ", job.model.label(), " on ", result.accelerator, ", ",
                  job.total_steps, " steps"));
  catch_stop_signals();
  try {
    train(result, data, pretrained ? &*pretrained : nullptr, table, outputs);
  } catch (const RunFailed& failure) {
    if (result.record.status != RunStatus::failed) result.record.reason = failure.what();
    result.record.status = RunStatus::failed;
  }
  outputs.report(result);
  return exit_code_of(result.record);
}

std::vector<Option> benchmark_options(Benchmark benchmark) {
  std::vector<Option> options = job_options();
  options.push_back(output_option(default_result_path(benchmark)));
  return options;
}

}  // namespace

Command throughput_command() {
  return {"throughput", "Time whole training steps", benchmark_options(Benchmark::throughput),
          [](const Arguments& arguments) { return run_benchmark(arguments, Benchmark::throughput); }};
}

Command convergence_command() {
  return {"convergence", "Train, and record the loss and gradient norm of each step",
          benchmark_options(Benchmark::convergence),
          [](const Arguments& arguments) { return run_benchmark(arguments, Benchmark::convergence); }};
}

}  // namespace accelbench
