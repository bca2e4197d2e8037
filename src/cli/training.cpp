// `throughput` and `convergence`: one training run, timed or not.
#include "bench/cpu_wait.hpp"
#include "bench/run.hpp"
#include "bench/stop_signal.hpp"
#include "cli/commands.hpp"
#include "cli/each_device.hpp"
#include "cli/launched.hpp"
#include "cli/placement.hpp"
#include "cli/result_writer.hpp"
#include "cli/run_identity.hpp"
#include "cli/training_inputs.hpp"
#include "cli/training_outputs.hpp"
#include "data/training_data.hpp"
#include "engine/engine.hpp"
#include "python/transformers.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

void check_placement(const TrainingOptions& options, const Placement& placed, Warnings& warnings) {
  const Job& job = placed.job;
  if (!options.is_timed() && (options.has("warmup") || options.has("replicates")))
    warnings.add(
        "convergence ignores --warmup and --replicates; --lr-warmup sets the learning rate's warm-up");
  if (options.parity_every > 0 && job.topology.replicas() == 1) {
    options.refuse(
        "parity-every",
        fmt::format("with {} there are no replicas to compare; they need ddp or hsdp on several ranks",
                    job.placement_label()));
  }
  if (job.topology.ranks > 1 && options.job.execution.parallel == Parallel::automatic)
    log_info(fmt::format("--parallel auto chose {}, the simplest that fits", job.parallel_name()));
  check_shard_groups(job, placed.share);
}

TrainingData data_to_train(const TrainingOptions& options, TrainingInputs& inputs, const Job& job,
                           Warnings& warnings) {
  const bool is_asked_for =
      options.eval_every > 0 || !options.eval_data.empty() || options.has("eval-samples");
  const bool is_usual = !options.is_timed() && job.data == "synthetic";
  const int64_t samples = is_asked_for || is_usual ? options.eval_samples : 0;
  TrainingData data = inputs.read_data(job, {samples, options.eval_data}, warnings);
  if (samples > 0 && data.held_out.count == 0) {
    throw BadInput(
        options.eval_data.empty()
            ? job.data + " has no unseen samples left over for a held-out loss; name some with --eval-data"
            : options.eval_data + " has no sample with a target that the run does not train on");
  }
  if (data.steps > kMostSteps && job.order.epochs)
    options.refuse("epochs", fmt::format("that is {} steps, and a run may have {}", data.steps, kMostSteps));
  if (data.train.is_packed && job.execution.graph)
    options.refuse("graph", "it replays one layout of sequences, and packed samples each have their own");
  // Such a model may take no notice of positions, and then attends across sequences.
  if ((data.train.is_packed || data.held_out.is_packed) && job.model.foreign)
    throw BadInput(
        "packed samples need a model family that our own engine also trains; give one sequence a row");
  return data;
}

/// One rank's part in it. All ranks take the same steps, and rank 0 writes what they found.
class BenchmarkRun {
 public:
  BenchmarkRun(const TrainingOptions& options, TrainingInputs& inputs, const Placement& placed, Ranks& ranks,
               Warnings warnings, PythonWorker* python)
      : options_(options),
        inputs_(inputs),
        python_(python),
        datasheet_(placed.device.datasheet),
        ranks_(ranks),
        training_{.benchmark = options.benchmark,
                  .job = placed.job,
                  .accelerator = placed.device.accelerator,
                  .device = placed.device.info,
                  .libtorch_version = libtorch_version(),
                  .label = options.label,
                  .started_at = utc_timestamp(),
                  .command = repeating_command(options, placed.device.info),
                  .devices = identify_devices(placed.device.info, ranks),
                  .record = {.plan = options.run_plan()},
                  .has_checkpoints = !options.checkpoint_dir.empty(),
                  .warnings = std::move(warnings)} {}

  int run() {
    read_inputs();
    require_agreement(ranks_, [&] { return settings_of_ranks(options_, training_); });
    if (!options_.checkpoint_dir.empty()) open_checkpoints();
    ranks_.together(
        [&] { outputs_.emplace(options_, training_, data_.train, inputs_.companions(), ranks_); });

    log_info(fmt::format("{}: {} on {}, {}{} steps", name_of(training_.benchmark), job_.model.label(),
                         training_.accelerator, job_.topology.ranks > 1 ? job_.placement_label() + ", " : "",
                         job_.total_steps));
    catch_stop_signals();
    diverted_.emplace(ranks_.count() > 1);
    writer_.emplace(ranks_, training_, [&](const TrainingRun& training) {
      diverted_.reset();
      outputs_->report(training);
    });
    try {
      train();
      if (options_.profile && ranks_.is_first() && training_.throughput) add_profile();
    } catch (const RunFailed& failure) {
      if (record_.status != Status::failed) record_.reason = ranks_.announce(failure);
      record_.status = Status::failed;
    }
    writer_->finish(training_);
    return exit_code();
  }

 private:
  void read_inputs() {
    std::vector<std::string> digests;
    ranks_.together([&] {
      data_ = data_to_train(options_, inputs_, job_, training_.warnings);
      if (job_.order.epochs) training_.job.total_steps = record_.plan.untimed_steps = data_.steps;
      training_.digests.data = data_.train.digest;
      training_.held_out_samples = data_.held_out.count;
      training_.held_out_digest = data_.held_out.digest;
      if (job_.model.weights_folder.empty()) return;
      if (job_.model.foreign) {
        training_.digests.weights = foreign_weights_digest(job_.model);
        return;
      }
      digests =
          pretrained_.emplace(job_.model, training_.warnings).tensor_digests(ranks_.rank(), ranks_.count());
    });
    const Json by_rank = ranks_.exchange(digests);
    if (pretrained_) training_.digests.weights = PretrainedWeights::digest(by_rank);
  }

  void open_checkpoints() {
    checkpoints_.emplace(checkpoint_settings_from(options_, training_), ranks_, training_.warnings);
    if (!options_.resume) return;
    if (training_.device.is_gpu && !job_.execution.deterministic)
      log_info("on a GPU, a run continues bit for bit only with --deterministic");
    checkpoints_->find_first_step(record_.plan);
  }

  void train() {
    const std::unique_ptr<Trainer> trainer =
        python_ != nullptr ? transformers_trainer(*python_, job_, data_.train, training_.device, ranks_)
                           : make_trainer({job_, data_.train, pretrained_ ? &*pretrained_ : nullptr, ranks_,
                                           training_.warnings},
                                          training_.device);
    training_.engine = trainer->facts();
    writer_->note_engine(training_.engine);
    if (data_.padding_share > 0.1 && !training_.engine.skips_padding) {
      training_.warnings.add(
          percent(data_.padding_share, 0) +
          " of each batch is padding, which this run computes and does not count as throughput");
    }
    TelemetrySampler sampler(open_sensor(training_.device));
    CpuWaitMeter cpu_wait;
    record_ =
        run_training(*trainer, record_.plan, data_.held_out,
                     {ranks_, training_.warnings, job_.topology, checkpoints_ ? &*checkpoints_ : nullptr,
                      [&](bool is_timed) {
                        sampler.set_running(is_timed);
                        cpu_wait.set_running(is_timed);
                      },
                      [&](const RunRecord& record) { writer_->note_progress(record, training_.warnings); },
                      audit_request()});
    training_.engine = trainer->facts();
    if (record_.status != Status::failed) training_.spans = trainer->profiled_spans();
    training_.telemetry = sampler.finish(training_.warnings);
    if (training_.telemetry && datasheet_)
      warn_of_low_power_limit(*training_.telemetry, *datasheet_, training_.warnings);
    // A GPU goes on working while its host's threads wait, and Python's threads are another process's.
    const std::optional<double> cpu_wait_share =
        training_.device.is_gpu || python_ != nullptr ? std::optional<double>() : cpu_wait.share();
    training_.throughput = measure_throughput(job_, record_, peak_for(datasheet_, job_.execution.precision),
                                              training_.warnings, cpu_wait_share);
    if (training_.throughput && options_.duration_s)
      training_.burn_in = measure_burn_in(record_, *training_.throughput, training_.warnings);
    if (training_.throughput && training_.device.is_gpu && !training_.telemetry)
      log_info("no power readings: neither NVML nor amdgpu's sysfs knows this device");
    if (!ranks_.has_failed()) pool_findings(training_, ranks_);
    outputs_->save_training(*trainer, data_.train, training_);
  }

  std::optional<AuditRequest> audit_request() const {
    if (!job_.execution.audit) return std::nullopt;
    recorded::Result start = result_of(training_);
    start.environment.json.erase("host");  // it goes to the vendor
    const recorded::DeviceIdentity& own = training_.devices[ranks_.rank()];
    return AuditRequest{
        options_.reproducer_folder(),
        {{"device", {{"uuid", own.uuid}, {"pci_address", own.pci_address}, {"vbios", own.vbios}}},
         {"execution", start.execution.json},
         {"environment", start.environment.json}}};
  }

  /// After the trainer has gone, since measuring the ceilings takes memory.
  void add_profile() {
    const std::vector<OperationSpan>& spans = training_.spans;
    if (spans.empty() || !record_.parity_failures.empty())
      return training_.warnings.add("there is no profile, since the run went back to a checkpoint");
    const auto steps =
        std::span(record_.steps).subspan(spans.front().step, spans.back().step + 1 - spans.front().step);
    training_.profile = summarise_profile(spans, steps, measure_ceilings(job_, training_.device));
  }

  int exit_code() const {
    const bool failed_audit = record_.audit && record_.audit->has_failed();
    if (failed_audit && ranks_.is_first()) log_error(record_.audit->text());
    if (record_.status == Status::complete) return failed_audit ? kExitCheckFailed : kExitOk;
    if (ranks_.is_first() && !ranks_.has_logged(record_.reason)) log_error(record_.reason);
    if (record_.status == Status::interrupted) return kExitSignalBase + record_.signal;
    return record_.status == Status::diverged ? kExitCheckFailed : kExitRunFailed;
  }

  const TrainingOptions& options_;
  TrainingInputs& inputs_;
  PythonWorker* python_;  ///< null for our own engine
  const std::optional<Accelerator> datasheet_;
  Ranks& ranks_;
  TrainingRun training_;
  const Job& job_ = training_.job;
  RunRecord& record_ = training_.record;
  TrainingData data_;
  std::optional<PretrainedWeights> pretrained_;
  std::optional<Checkpoints> checkpoints_;
  std::optional<TrainingOutputs> outputs_;
  std::optional<DivertedStdout> diverted_;
  std::optional<ResultWriter> writer_;
};

int run_on_device(const TrainingOptions& options, Ranks& ranks) {
  Warnings warnings;
  TrainingInputs inputs(options, ranks);
  std::unique_ptr<PythonWorker> python;
  const auto request = [&](bool on_gpu) {
    JobRequest asked = options.request(on_gpu);
    inputs.locate_model(asked);
    if (asked.execution.engine == Engine::native) return asked;
    python = std::make_unique<PythonWorker>(
        options.python, PythonService{"accelbench_transformers.engine.Engine", "--engine transformers"});
    python->call("greet");
    asked.other_models = [&](const std::filesystem::path& path) {
      return foreign_model(*python, path, options.job.layers);
    };
    return asked;
  };
  const Placement placed = place_job(options, request, ranks.count(), ranks, warnings);
  ranks.together([&] { check_placement(options, placed, warnings); });
  return BenchmarkRun(options, inputs, placed, ranks, std::move(warnings), python.get()).run();
}

int run_benchmark(TrainingOptions& options) {
  require_engine();
  return run_on_ranks(options, [&](Ranks& ranks) {
    const auto run = [&] { return run_on_device(options, ranks); };
    return options.device == TrainingOptions::kEachDevice ? run_on_each_device(options, run) : run();
  });
}

}  // namespace

Command throughput_command() {
  return {{"throughput",
           "Measure training speed: tokens per second, MFU and peak memory",
           {"--model llama3.1-8b --layers 8 --batch-size 4 --output speed.json",
            "--model llama3.1-8b --lora-rank 16 --seq-len 8192 --recompute auto"},
           /*runs_on_ranks=*/true},
          run_benchmark,
          Benchmark::throughput};
}

Command convergence_command() {
  return {{"convergence",
           "Train a model, and record the loss and gradient norm of each step for compare",
           {"--output candidate.json",
            "--model HuggingFaceTB/SmolLM2-135M-Instruct --data chat.jsonl --lr 2e-5 --save-model tuned"},
           /*runs_on_ranks=*/true},
          run_benchmark,
          Benchmark::convergence};
}

}  // namespace accelbench
