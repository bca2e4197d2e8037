#include "cli/training_options.hpp"

#include <limits>

namespace accelbench {
namespace {

constexpr int64_t kMostProfiledSteps = 3;
constexpr const char* kOrderGroup = "Order of the data";
constexpr const char* kEngineGroup = "Engine";
constexpr const char* kTextGroup = "Text data";
constexpr const char* kTimingGroup = "Timing";
constexpr const char* kEvaluationGroup = "Evaluation";
constexpr const char* kSavingGroup = "Saving and resuming";

void read_fault(const std::string& word, Execution& execution) {
  const size_t at = word.find('@');
  execution.fault = choice<Fault>().read(word.substr(0, at));
  if (at == std::string::npos) return;
  execution.faulty_layer = parse_integer(word.substr(at + 1));
  if (execution.fault == Fault::none || execution.faulty_layer.value_or(-1) < 0)
    throw BadInput("it must be a fault and the number of a layer, such as stale-row@17");
}

}  // namespace

TrainingOptions::TrainingOptions(Benchmark kind, std::string default_output)
    : benchmark(kind), steps(is_timed() ? 50 : 500) {
  const OptionType<int64_t> step_count = whole_number(0, kMostSteps);
  output = std::move(default_output);
  group(kCommonGroup);
  add("steps", steps, step_count,
      is_timed() ? "Optimiser steps in each timed replicate" : "Optimiser steps to train for",
      {.rival = "epochs"});
  add("data", job.data, text({"DATA", ValueSyntax::Path::file, {"synthetic", "uniform"}}),
      "Training data: a file of chats, text or token IDs, synthetic for a generated language that can be "
      "learned, or uniform for random tokens");
  add("seed", job.seed, whole_number(0, std::numeric_limits<int64_t>::max()),
      "Seed of the initial weights, the generated data and --shuffle");
  add("label", label, text({"NAME"}), "A name for this run or its node, which the result keeps");
  add_json_output();

  group(kTextGroup);
  add("tokeniser", tokeniser, text({"MODEL", ValueSyntax::Path::folder}),
      "The folder, or ORG/NAME on the Hub, whose tokeniser and chat template are used and saved",
      {.by_default = "the model's own", .alias = "tokenizer"});
  add_flag("assistant-only", assistant_only, "In rows of messages, train only on the assistant's turns");

  group(kOrderGroup);
  add("epochs", job.order.epochs, number_between(1e-6, 1e6),
      "Passes over --data, in place of --steps. As in the Trainer, each ends with a short step",
      {.rival = "steps"});
  add_flag("shuffle", job.order.shuffles, "Shuffle the samples of each pass by --seed, as the Trainer does");
  add_flag("pack", job.order.packs, "Fill each sample with whole rows, by best fit, as TRL's packing does");
  add_flag("pad", job.execution.pads, "Compute each sample's padding up to --seq-len. It changes no loss");
  if (is_timed()) hide({"epochs"});

  group(kTimingGroup);
  add("warmup", warmup, step_count,
      "Untimed steps before the first replicate. For the learning rate's warm-up, see --lr-warmup");
  add("replicates", replicates, whole_number(1, 1000),
      "Times to repeat the timed steps. The reported speed is that of the median replicate");
  add("duration", duration_s, duration(),
      "Burn in: add replicates until this much time has passed, such as 30m, audit again at intervals, and "
      "report any drift in speed");
  add("routing", job.routing, choice<Routing>(),
      "In a mixture of experts, follow the router, or give every expert the same number of tokens. balanced "
      "times a model as if it were well trained, and changes its losses");
  add_flag("profile", profile, "Time each operation during the last warm-up steps");
  add_output("trace", trace, "Write the last warm-up steps as a trace for Perfetto");
  if (!is_timed()) hide({kTimingGroup});

  add_training_options();
  add_timeout();
  add_device("Run on the GPU with this number, or with each on every GPU in turn", {{"each", kEachDevice}});
  add("parity-every", parity_every, step_count,
      "Check every N steps that data-parallel replicas still hold the same weights", {.by_default = "never"});

  group(kEvaluationGroup);
  add("eval-every", eval_every, step_count, "Compute the held-out loss every N steps",
      {.by_default = "only at the end"});
  add("eval-samples", eval_samples, whole_number(0, kLargestCount),
      "Samples in the held-out loss, or 0 for none. Without an --eval option, only convergence on "
      "synthetic data computes that loss");
  add("eval-data", eval_data, input_file(), "A file of chats, text or token IDs for the held-out loss",
      {.by_default = "samples of --data that the run does not train on"});

  group(kSavingGroup);
  add("save-model", save_model, directory(),
      "Save the final weights and the tokeniser, in the layout of Transformers or PEFT");
  add("save-data", save_data, any_file(), "Save the token IDs that were trained on, as JSON Lines or .npy");
  add_output("mad-csv", mad_csv,
             "Write the results as a CSV for AMD's MAD, and print the performance line that it reads");
  add("checkpoint-dir", checkpoint_dir, directory(),
      "Save checkpoints in this folder, which all nodes must share");
  add("checkpoint-every", checkpoint_every, step_count,
      "Steps between checkpoints. One is also saved at the end, and on a signal");
  add_flag("resume", resume,
           "Continue from the newest complete checkpoint in --checkpoint-dir, if there is one");

  add_engine_options();
  add_kernel_options();
  add_flag("graph", job.execution.graph, "Capture a step as a CUDA or HIP graph, and replay it");
  add_audit_options();
}

void TrainingOptions::add_engine_options() {
  group(kEngineGroup);
  add("engine", job.execution.engine, choice<Engine>(),
      "What computes the steps: accelbench's own code, or Transformers with PyTorch's AdamW, which takes any "
      "causal architecture that it has");
  add_flag("compile", job.execution.compile, "With --engine transformers, use torch.compile");
  add_flag("liger", job.execution.liger, "With --engine transformers, use Liger Kernel, on a GPU");
  add("python", python, text({"PYTHON", ValueSyntax::Path::file}),
      "The interpreter that has Transformers, which also tokenises text and downloads models");
}

void TrainingOptions::check_engine() const {
  if (job.execution.engine == Engine::native) {
    for (const char* option : {"compile", "liger"}) {
      if (has(option)) refuse(option, "it needs --engine transformers");
    }
    return;
  }
  constexpr std::string_view kReason = "it needs --engine native";
  for (const char* option :
       {"kernels", "attention", "kv-heads", "tune", "graph", "inject-fault", "reproducer", "profile", "trace",
        "parity-every", "checkpoint-dir", "save-model", "routing"}) {
    if (has(option)) refuse(option, kReason);
  }
  if (job.execution.precision == Precision::fp8) refuse("precision", kReason);
  if (job.batch_size == kFitToMemory) refuse("batch-size", kReason);
  if (job.execution.recompute != 0 && job.execution.recompute != kAllLayers)
    refuse("recompute", "with --engine transformers it must be none or full");
}

void TrainingOptions::add_audit_options() {
  group("Audit");
  add_flag("no-audit", no_audit, "Skip the audit, which checks each operation of one step against float64");
  add("reproducer", reproducer, directory(),
      "Where a failed audit saves the operands and a script that replays them",
      {.by_default = "NAME.reproducer, for --output NAME.json"});
  add({{},
       "inject-fault",
       "Make a deliberate mistake, to test that the audit and compare catch it. NAME@LAYER confines it to "
       "one "
       "layer. The names are " +
           join(names_of<Fault>()),
       "",
       {"NAME", ValueSyntax::Path::none, names_of<Fault>()},
       [this](const std::vector<std::string>& words) { read_fault(words.back(), job.execution); }});
}

void TrainingOptions::hide_run_options() {
  hide({kTextGroup, kOrderGroup, kEngineGroup, kTimingGroup, kEvaluationGroup, kSavingGroup, kOptimiserGroup,
        "steps", "data", "seed", "timeout", "parity-every", "threads", "deterministic", "graph",
        "inject-fault", "label", "device", "reproducer"});
}

RunPlan TrainingOptions::run_plan() const {
  for (const char* option : {"resume", "checkpoint-every"}) {
    if (checkpoint_dir.empty() && has(option)) refuse(option, "it needs --checkpoint-dir");
  }
  if (has("epochs") && is_timed()) refuse("epochs", "throughput times whole steps, so give --steps");
  if (has("epochs") && has("steps")) refuse("epochs", "--steps already says how long to train");
  for (const auto& [option, is_on] : {std::pair("epochs", job.order.epochs.has_value()),
                                      {"shuffle", job.order.shuffles},
                                      {"pack", job.order.packs}}) {
    if (is_on && is_generated_data(job.data)) refuse(option, "it needs a file as --data");
  }
  RunPlan plan{.untimed_steps = steps,
               .eval_every = eval_every,
               .checkpoint_every = checkpoint_dir.empty() ? 0 : checkpoint_every,
               .parity_every = parity_every,
               .duration_s = duration_s.value_or(0)};
  if (duration_s && (!is_timed() || steps == 0))
    refuse("duration", "a burn-in needs the timed steps of `throughput`");
  for (const char* option : {"checkpoint-dir", "save-data"}) {
    if (duration_s && has(option))
      refuse(option, "it cannot go with --duration, whose number of steps is open");
  }
  if (job.routing == Routing::balanced && (!is_timed() || !save_model.empty()))
    refuse("routing",
           "it overrules the router, so it is only for timing with `throughput`, and saves no model");
  if (no_audit && has("reproducer")) refuse("reproducer", "--no-audit leaves nothing to reproduce");
  if (is_timed() && steps == 0 && save_model.empty())
    refuse("steps", "there would be nothing to time; 0 goes only with --save-model");
  if (is_timed() && steps > 0) {
    plan.untimed_steps = warmup;
    plan.replicates = replicates;
    plan.steps_per_replicate = steps;
    if (job.execution.graph && warmup <= kStepsBeforeCapture)
      refuse("warmup", fmt::format("--graph needs {} or more, so that the capture is not timed",
                                   kStepsBeforeCapture + 1));
  }
  if (!is_profiled()) return plan;
  const char* option = trace.empty() ? "profile" : "trace";
  if (plan.replicates == 0 || warmup < 2)
    refuse(option, "it measures the last warm-up steps of `throughput`, so it needs a --warmup of 2 or more");
  if (job.execution.graph)
    refuse(option, "single operations cannot be timed in a replayed graph, so leave out --graph");
  return plan;
}

JobRequest TrainingOptions::request(bool on_gpu) const {
  if (!is_timed() && job.batch_size == kFitToMemory && !job.global_batch)
    refuse("batch-size", "the workload would depend on the device's memory; add --global-batch");
  check_engine();
  JobRequest request = job;
  request.defaults_to_gpu_slice = is_timed() && on_gpu;
  request.total_steps = run_plan().total_steps();
  request.execution.fingerprint = !is_timed();
  request.execution.audit = !no_audit;
  if (is_profiled()) {
    request.execution.first_profiled_step = std::max<int64_t>(warmup - kMostProfiledSteps, 1);
    request.execution.profiled_until = warmup;
  }
  return request;
}

std::filesystem::path TrainingOptions::reproducer_folder() const {
  if (!reproducer.empty()) return reproducer;
  return std::filesystem::path(has_extension(output, ".json") ? output : name_of(benchmark))
      .replace_extension(".reproducer");
}

}  // namespace accelbench
