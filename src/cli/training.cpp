// `throughput` and `convergence`: one training run, timed or not.
#include "bench/cpu_wait.hpp"
#include "bench/job_checks.hpp"
#include "bench/ranks/agreement.hpp"
#include "bench/run.hpp"
#include "bench/stop_signal.hpp"
#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/job_options.hpp"
#include "cli/launched.hpp"
#include "cli/result_writer.hpp"
#include "cli/run_identity.hpp"
#include "cli/run_options.hpp"
#include "cli/training_outputs.hpp"
#include "engine/engine.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

/// One rank's part in it. All ranks take the same steps, and rank 0 writes what they found.
class BenchmarkRun {
 public:
  BenchmarkRun(const Arguments& arguments, Benchmark benchmark, Ranks& ranks)
      : arguments_(arguments),
        ranks_(ranks),
        result_{
            .benchmark = benchmark, .libtorch_version = libtorch_version(), .started_at = utc_timestamp()} {}

  int run() {
    ranks_.together([&] { read_job(); });
    const Share share = share_devices(ranks_, result_.device);
    ranks_.together([&] { place_job(share); });
    read_inputs();
    require_agreement(ranks_, [&] { return settings_of_ranks(arguments_, result_); });
    if (auto settings = checkpoint_settings_from(arguments_, result_)) open_checkpoints(std::move(*settings));
    if (arguments_.flag("resume") && result_.device.is_gpu && !job_.execution.deterministic)
      log_info("on a GPU, a run continues bit for bit only with --deterministic");
    result_.has_checkpoints = checkpoints_.has_value();
    ranks_.together([&] { outputs_.emplace(arguments_, result_, data_.train, ranks_); });

    log_info(fmt::format("{}: {} on {}, {}{} steps", name_of(result_.benchmark), job_.model.label(),
                         result_.accelerator, job_.topology.ranks > 1 ? job_.placement_label() + ", " : "",
                         job_.total_steps));
    catch_stop_signals();
    diverted_.emplace(ranks_.count() > 1);
    writer_.emplace(ranks_, result_, [&](const Result& result) {
      diverted_.reset();
      outputs_->report(result);
    });
    try {
      train();
      if (arguments_.flag("profile") && ranks_.is_first() && result_.throughput) add_profile();
    } catch (const RunFailed& failure) {
      if (record_.status != RunStatus::failed) record_.reason = ranks_.announce(failure);
      record_.status = RunStatus::failed;
    }
    writer_->finish(result_);
    return exit_code();
  }

 private:
  void read_job() {
    const HardwareTable table = hardware_table_from(arguments_);
    result_.device = device_from(arguments_, table, result_.warnings, ranks_.launch());
    result_.accelerator = table.short_name(result_.device);
    record_.plan = run_plan_from(arguments_, result_.benchmark, result_.warnings);
    const bool is_timed = result_.benchmark == Benchmark::throughput;
    if (!is_timed && wants_largest_batch(arguments_) && !arguments_.has("global-batch"))
      arguments_.refuse("batch-size", "the workload would depend on the device's memory; add --global-batch");
    job_ =
        job_from(arguments_, is_timed && result_.device.is_gpu ? DefaultModel::gpu_slice : DefaultModel::tiny,
                 ranks_.count());
    job_.total_steps = record_.plan.total_steps();
    job_.execution.fingerprint = !is_timed;
    read_profiling(arguments_, record_.plan, job_.execution);
    settle_tuning(job_.execution, result_.device, result_.libtorch_version, result_.warnings);
    datasheet_ = table.identify(result_.device);
  }

  void place_job(const Share& share) {
    job_.execution.ranks_on_these_cores = share.ranks_on_these_cores;
    fit_job(arguments_, job_, share.capacity);
    check_job_runs_on(job_, result_.device, result_.warnings);
    check_job_fits(job_, result_.device, share.capacity);
    if (record_.plan.parity_every > 0 && job_.topology.replicas() == 1) {
      arguments_.refuse(
          "parity-every",
          fmt::format("with {} there are no replicas to compare; they need ddp or hsdp on several ranks",
                      job_.placement_label()));
    }
    if (job_.topology.ranks > 1 &&
        arguments_.choice<Parallel>("parallel").value_or(Parallel::automatic) == Parallel::automatic)
      log_info(fmt::format("--parallel auto chose {}, the simplest that fits", job_.parallel_name()));
    check_shard_groups(job_, share);
  }

  void read_inputs() {
    std::vector<std::string> digests;
    ranks_.together([&] {
      data_ = data_from(arguments_, result_);
      if (job_.model.weights_folder.empty()) return;
      digests =
          pretrained_.emplace(job_.model, result_.warnings).tensor_digests(ranks_.rank(), ranks_.count());
    });
    const Json by_rank = ranks_.exchange(digests);
    if (pretrained_) result_.digests.weights = PretrainedWeights::digest(by_rank);
  }

  void open_checkpoints(CheckpointSettings settings) {
    if (!checkpoints_.emplace(std::move(settings), ranks_, result_.warnings).resumes()) return;
    const int64_t first_step = checkpoints_->find_first_step(record_.plan);
    if (job_.execution.profiled_until == 0) return;
    // The warm-up starts again there, and the profile is of its last steps.
    job_.execution.first_profiled_step += first_step;
    job_.execution.profiled_until += first_step;
  }

  void train() {
    const std::unique_ptr<Trainer> trainer = make_trainer(
        {job_, data_.train, pretrained_ ? &*pretrained_ : nullptr, ranks_, result_.warnings}, result_.device);
    writer_->note_engine(trainer->facts());
    TelemetrySampler sampler(open_sensor(result_.device));
    CpuWaitMeter cpu_wait;
    record_ =
        run_training(*trainer, record_.plan, data_.held_out,
                     {ranks_, result_.warnings, job_.topology, checkpoints_ ? &*checkpoints_ : nullptr,
                      [&](bool is_timed) {
                        sampler.set_running(is_timed);
                        cpu_wait.set_running(is_timed);
                      },
                      [&](const RunRecord& record) { writer_->note_progress(record, result_.warnings); }});
    result_.engine = trainer->facts();
    if (record_.status != RunStatus::failed) result_.spans = trainer->profiled_spans();
    result_.telemetry = sampler.finish(result_.warnings);
    if (result_.telemetry && datasheet_)
      warn_of_low_power_limit(*result_.telemetry, *datasheet_, result_.warnings);
    result_.throughput =
        measure_throughput(job_, record_, peak_for(datasheet_, job_.execution.precision), result_.warnings);
    // A GPU goes on working while its host's threads wait.
    if (result_.throughput && !result_.device.is_gpu) result_.throughput->cpu_wait_share = cpu_wait.share();
    if (result_.throughput && result_.device.is_gpu && !result_.telemetry)
      log_info("no power readings: neither NVML nor amdgpu's sysfs knows this device");
    if (!ranks_.has_failed()) pool_findings(result_, ranks_);
    outputs_->save_training(*trainer, data_.train, result_);
  }

  /// After the trainer has gone, since measuring the ceilings takes memory.
  void add_profile() {
    const std::vector<OperationSpan>& spans = result_.spans;
    if (spans.empty() || !record_.parity_failures.empty())
      return result_.warnings.add("there is no profile, since the run went back to a checkpoint");
    const auto steps =
        std::span(record_.steps).subspan(spans.front().step, spans.back().step + 1 - spans.front().step);
    result_.profile = summarise_profile(spans, steps, measure_ceilings(job_, result_.device));
  }

  int exit_code() const {
    if (record_.status == RunStatus::complete) return kExitOk;
    if (ranks_.is_first() && !ranks_.has_logged(record_.reason)) log_error(record_.reason);
    if (record_.status == RunStatus::interrupted) return kExitSignalBase + record_.signal;
    return record_.status == RunStatus::diverged ? kExitCheckFailed : kExitRunFailed;
  }

  const Arguments& arguments_;
  Ranks& ranks_;
  Result result_;
  Job& job_ = result_.job;
  RunRecord& record_ = result_.record;
  std::optional<Accelerator> datasheet_;
  TrainingData data_;
  std::optional<PretrainedWeights> pretrained_;
  std::optional<Checkpoints> checkpoints_;
  std::optional<TrainingOutputs> outputs_;
  std::optional<DivertedStdout> diverted_;
  std::optional<ResultWriter> writer_;
};

template <Benchmark kBenchmark>
Command benchmark_command(const char* summary) {
  std::vector<Option> options = training_options();
  options.push_back(output_option(default_result_path(kBenchmark)));
  return {name_of(kBenchmark), summary, options, [](const Arguments& arguments) {
            return run_on_ranks(
                arguments, [&](Ranks& ranks) { return BenchmarkRun(arguments, kBenchmark, ranks).run(); });
          }};
}

}  // namespace

Command throughput_command() { return benchmark_command<Benchmark::throughput>("Time whole training steps"); }

Command convergence_command() {
  return benchmark_command<Benchmark::convergence>(
      "Train, and record the loss and gradient norm of each step");
}

}  // namespace accelbench
