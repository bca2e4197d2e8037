#include "cli/job_options.hpp"

#include <limits>

#include "accelbench/error.hpp"
#include "bench/machine_findings.hpp"
#include "core/host.hpp"

namespace accelbench {
namespace {

constexpr int64_t kLargestCount = 1 << 20;
constexpr int64_t kLongestSequence = 1 << 24;

template <typename Enum>
Option choice_option(const char* name, const char* help, Enum default_value) {
  return {name, "NAME", concat(help, ": ", join(names_of<Enum>()), " [", name_of(default_value), "]")};
}

std::optional<std::string> named_model(const Arguments& arguments) {
  if (!arguments.has("model-size")) return arguments.text("model");
  if (arguments.has("model")) arguments.refuse("model-size", "--model already names the model");
  const std::string size = lowercase(*arguments.text("model-size"));
  if (size != "7b" && size != "13b" && size != "70b")
    arguments.refuse("model-size", "it must be 7B, 13B or 70B");
  return "llama2-" + size;
}

void read_batch(const Arguments& arguments, Job& job) {
  job.seq_len = arguments.integer("seq-len", 2, kLongestSequence).value_or(job.seq_len);
  job.batch_size = arguments.integer("batch-size", 1, kLargestCount).value_or(job.batch_size);
  job.grad_accum = arguments.integer("grad-accum", 1, kLargestCount).value_or(job.grad_accum);
  const std::optional<int64_t> global = arguments.integer("global-batch", 1, kLargestCount);
  if (!global) return;
  if (*global % job.batch_size != 0)
    arguments.refuse("global-batch", concat("it must be a multiple of --batch-size, ", job.batch_size));
  if (arguments.has("grad-accum") && *global != job.global_batch()) {
    arguments.refuse("global-batch", concat("--batch-size and --grad-accum make ", job.global_batch()));
  }
  job.grad_accum = *global / job.batch_size;
}

void read_optimiser(const Arguments& arguments, Job& job) {
  OptimiserSettings& optimiser = job.optimiser;
  optimiser.lr = arguments.number("lr").value_or(default_learning_rate(job.model.config));
  optimiser.lr_warmup = arguments.integer("lr-warmup", 0, kMostSteps).value_or(optimiser.lr_warmup);
  optimiser.schedule = arguments.choice<Schedule>("schedule").value_or(optimiser.schedule);
  optimiser.weight_decay = arguments.number("weight-decay").value_or(optimiser.weight_decay);
  optimiser.clip_grad = arguments.number("clip-grad").value_or(optimiser.clip_grad);
}

void read_execution(const Arguments& arguments, Execution& execution) {
  execution.precision = arguments.choice<Precision>("precision").value_or(execution.precision);
  execution.kernels = arguments.choice<Kernels>("kernels").value_or(execution.kernels);
  execution.attention = arguments.choice<AttentionKernel>("attention").value_or(execution.attention);
  execution.kv_heads = arguments.choice<KvHeads>("kv-heads").value_or(execution.kv_heads);
  execution.fault = arguments.choice<Fault>("inject-fault").value_or(execution.fault);
  execution.threads = arguments.integer("threads", 1, 1024).value_or(execution.threads);
  execution.graph = arguments.flag("graph");
  execution.tune = arguments.flag("tune");
  execution.deterministic = arguments.flag("deterministic");
}

}  // namespace

std::vector<Option> step_options() {
  const Execution usual;
  return {
      {"config", "FILE", "JSON with these options as keys; the command line wins"},
      {"accelerator", "NAME", "cpu, or a device such as h100 or mi300x [detected]"},
      {"hardware", "FILE", "More rows for the hardware table"},
      {.name = "model",
       .value_name = "MODEL",
       .help = "A config.json, a model folder, or one of " + join(builtin_model_names()),
       .rival = "model-size"},
      {.name = "model-size",
       .value_name = "SIZE",
       .help = "Llama 2 of this size: 7B, 13B or 70B",
       .rival = "model"},
      {"layers", "N", "Keep only this many layers [all]"},
      {"seq-len", "N", "Tokens in a sample [2048]"},
      {"batch-size", "N", "Samples in a micro-batch [1]"},
      choice_option("precision", "Number format", usual.precision),
      choice_option("kernels", "Ours, or plain ATen operators", usual.kernels),
      choice_option("attention", "Attention kernel", usual.attention),
      choice_option("kv-heads", "K/V heads as attention gets them", usual.kv_heads),
      {"threads", "N", "CPU threads [this process's share]"},
      {"tune", "", "Search for the fastest matrix kernels (TunableOp; GPU)", Option::Takes::flag},
      {"deterministic", "", "Make reruns bit-identical", Option::Takes::flag},
  };
}

std::vector<Option> job_options() {
  std::vector<Option> options = step_options();
  options.insert(
      options.end(),
      {
          {"graph", "", "Replay a captured step (GPU)", Option::Takes::flag},
          {.name = "grad-accum",
           .value_name = "N",
           .help = "Micro-batches in a step [1]",
           .rival = "global-batch"},
          {.name = "global-batch",
           .value_name = "N",
           .help = "Samples in a step; sets the accumulation",
           .rival = "grad-accum"},
          {"data", "DATA", "synthetic, uniform, or a .npy or JSON Lines file of tokens [synthetic]"},
          {"seed", "N", "Of generated weights and data [42]"},
          {"steps", "N", "Steps [throughput: 50 in each replicate; convergence: 500]"},
          {"warmup", "N", "Throughput only: untimed steps at the start [10]"},
          {"replicates", "N", "Throughput only: timed stretches [3]"},
          {"lr", "RATE", "Peak learning rate [by the model's width]"},
          {"lr-warmup", "N", "Steps over which the rate rises from 0 [10]"},
          choice_option("schedule", "The rate after that", OptimiserSettings().schedule),
          {"weight-decay", "X", "AdamW's, on every weight [0.01]"},
          {"clip-grad", "X", "Largest gradient norm; 0 is off [1]"},
          {"eval-every", "N", "Held-out loss every N steps [convergence: at the end]"},
          {"eval-samples", "N", "Held-out samples; 0 is none [8]"},
          {"eval-data", "FILE", "Their tokens [generated, or those after the last trained on]"},
          {"save-model", "DIR", "Save the weights at the end, in Transformers' layout"},
          {"save-data", "FILE", "Save the tokens used, as JSON Lines or .npy"},
          choice_option("inject-fault", "Go wrong on purpose, to test a gate", Fault::none),
      });
  return options;
}

Job job_from(const Arguments& arguments, DefaultModel default_model) {
  const std::optional<std::string> model = named_model(arguments);
  const bool is_gpu_slice = !model && default_model == DefaultModel::gpu_slice;
  Job job{.model = find_model(model.value_or(is_gpu_slice ? "llama2-70b" : "tiny"))};
  if (is_gpu_slice) {
    job.model.keep_layers(4);
    job.grad_accum = 8;
  }
  if (const auto layers = arguments.integer("layers", 1, kLargestCount)) job.model.keep_layers(*layers);
  job.data = arguments.text("data").value_or(job.data);
  job.seed = arguments.integer("seed", 0, std::numeric_limits<int64_t>::max()).value_or(job.seed);
  read_batch(arguments, job);
  read_optimiser(arguments, job);
  read_execution(arguments, job.execution);
  return job;
}

HardwareTable hardware_table_from(const Arguments& arguments) {
  return HardwareTable(arguments.text("hardware").value_or(""));
}

DeviceInfo device_from(const Arguments& arguments, const HardwareTable& table, Warnings& warnings) {
  const std::optional<std::string> name = arguments.text("accelerator");
  if (name && lowercase(*name) == "cpu") return host_cpu();
  const GpuSurvey gpus = survey_gpus();
  const std::string mismatch = build_mismatch(gpus);
  if (!mismatch.empty() && (name || !gpus.vendor.empty())) {
    throw BadInput(mismatch + ". See `accelbench doctor`, or run on the CPU with --accelerator cpu.");
  }
  DeviceInfo device = gpus.devices.empty() ? host_cpu() : gpus.devices.front();
  if (name) table.require(*name, device);
  if (device.is_gpu) {
    device.free_memory_bytes = free_gpu_memory_bytes(device);
  } else if (!mismatch.empty() || !gpus.vendor.empty()) {
    warnings.add("RUNNING ON THE CPU: " + (mismatch.empty() ? gpus.problem : mismatch));
  }
  return device;
}

}  // namespace accelbench
