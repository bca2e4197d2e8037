#include "cli/run_options.hpp"

#include "cli/job_options.hpp"
#include "cli/launched.hpp"

namespace accelbench {
namespace {

void read_safeguards(const Arguments& arguments, RunPlan& plan) {
  plan.parity_every = arguments.integer("parity-every", 0, kMostSteps).value_or(0);
  if (arguments.has("checkpoint-dir")) {
    plan.checkpoint_every = arguments.integer("checkpoint-every", 0, kMostSteps).value_or(100);
    return;
  }
  if (arguments.flag("resume")) arguments.refuse("resume", "it needs --checkpoint-dir");
  if (arguments.has("checkpoint-every")) arguments.refuse("checkpoint-every", "it needs --checkpoint-dir");
}

}  // namespace

std::vector<Option> training_options() {
  std::vector<Option> options = job_options();
  options.insert(
      options.end(),
      {
          {"steps", "N", "Steps [throughput: 50 in each replicate; convergence: 500]"},
          {"warmup", "N", "Throughput only: untimed steps at the start [10]"},
          {"replicates", "N", "Throughput only: timed stretches [3]"},
          {"eval-every", "N", "Held-out loss every N steps [convergence: at the end]"},
          {"eval-samples", "N", "Held-out samples; 0 is none [8]"},
          {"eval-data", "FILE", "Their tokens [generated, or those after the last trained on]"},
          {"save-model", "DIR", "Save the weights at the end, in Transformers' or PEFT's layout"},
          {"save-data", "FILE", "Save the tokens used, as JSON Lines or .npy"},
          {"profile", "", "Throughput only: time each operation of the last warm-up steps",
           Option::Takes::flag},
          {"trace", "FILE", "Throughput only: write those steps as a trace for Perfetto"},
          {"mad-csv", "FILE", "For MAD: print its performance line, and write its CSV of results"},
          {"checkpoint-dir", "DIR", "Keep checkpoints here; all nodes must share it"},
          {"checkpoint-every", "N",
           "Steps between them; one is also saved at the end, and on a signal [100]"},
          {"resume", "", "Continue from the newest whole checkpoint, if there is one", Option::Takes::flag},
          {"parity-every", "N", "Check every N steps that replicas still agree [off]"},
          timeout_option(),
      });
  return options;
}

RunPlan run_plan_from(const Arguments& arguments, Benchmark benchmark, Warnings& warnings) {
  RunPlan plan{.eval_every = arguments.integer("eval-every", 0, kMostSteps).value_or(0)};
  read_safeguards(arguments, plan);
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
    arguments.refuse("warmup", fmt::format("--graph needs {} or more, so that the capture is not timed",
                                           kStepsBeforeCapture + 1));
  }
  return plan;
}

void read_profiling(const Arguments& arguments, const RunPlan& plan, Execution& execution) {
  constexpr int64_t kMostProfiledSteps = 3;
  if (!arguments.flag("profile") && !arguments.has("trace")) return;
  const char* option = arguments.has("trace") ? "trace" : "profile";
  if (plan.replicates == 0 || plan.untimed_steps < 2)
    arguments.refuse(
        option, "it needs `throughput` with a --warmup of 2 or more, since it takes the last of those steps");
  if (execution.graph)
    arguments.refuse(option, "a replayed graph shows no single operation; leave out --graph");
  execution.first_profiled_step = std::max<int64_t>(plan.untimed_steps - kMostProfiledSteps, 1);
  execution.profiled_until = plan.untimed_steps;
}

TrainingData data_from(const Arguments& arguments, Result& result) {
  const bool is_asked_for =
      result.record.plan.eval_every > 0 || arguments.has("eval-data") || arguments.has("eval-samples");
  const bool is_usual = result.benchmark == Benchmark::convergence && result.job.data == "synthetic";
  const int64_t samples =
      is_asked_for || is_usual ? arguments.integer("eval-samples", 0, 1 << 20).value_or(8) : 0;
  TrainingData data =
      prepare_data(result.job, {samples, arguments.text("eval-data").value_or("")}, result.warnings);
  if (samples > 0 && data.held_out.count == 0) {
    throw BadInput(
        arguments.has("eval-data")
            ? *arguments.text("eval-data") + " has no sample with a target that the run does not train on"
            : result.job.data +
                  " has no unseen samples left over for a held-out loss; name some with --eval-data");
  }
  result.digests.data = data.train.digest;
  result.held_out_samples = data.held_out.count;
  result.held_out_digest = data.held_out.digest;
  return data;
}

}  // namespace accelbench
