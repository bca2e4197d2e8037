#include "cli/job_options.hpp"

#include <limits>

#include "accelbench/error.hpp"
#include "cli/device_options.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

constexpr int64_t kLargestCount = 1 << 20;
constexpr int64_t kLongestSequence = 1 << 24;

template <typename Enum>
Option choice_option(const char* name, const char* help, Enum default_value) {
  return {name, "NAME", fmt::format("{}: {} [{}]", help, join(names_of<Enum>()), name_of(default_value))};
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
  if (!wants_largest_batch(arguments))
    job.batch_size = arguments.integer("batch-size", 1, kLargestCount).value_or(job.batch_size);
  job.grad_accum = arguments.integer("grad-accum", 1, kLargestCount).value_or(job.grad_accum);
  const std::optional<int64_t> global = arguments.integer("global-batch", 1, kLargestCount);
  if (!global) return;
  const int64_t at_once = job.batch_size * job.topology.ranks;
  const std::string on_ranks = job.topology.ranks > 1 ? fmt::format(" on {} ranks", job.topology.ranks) : "";
  if (*global % at_once != 0)
    arguments.refuse("global-batch",
                     fmt::format("it must be a multiple of --batch-size{}, {}", on_ranks, at_once));
  if (arguments.has("grad-accum") && *global != job.global_batch())
    arguments.refuse("global-batch",
                     fmt::format("--batch-size and --grad-accum{} make {}", on_ranks, job.global_batch()));
  job.grad_accum = *global / at_once;
}

std::set<LoraTarget> read_lora_targets(const Arguments& arguments) {
  if (!arguments.has("lora-targets")) return {LoraTarget::q, LoraTarget::v};
  std::string words = lowercase(join(arguments.list("lora-targets"), " "));
  std::ranges::replace(words, ',', ' ');
  std::istringstream names(words);
  std::set<LoraTarget> targets;
  for (std::string name; names >> name;) {
    size_t matches = 0;
    for (const std::string& known : names_of<LoraTarget>()) {
      if (name != "all-linear" && name != "all" && name != known && name + "_proj" != known) continue;
      targets.insert(*value_named<LoraTarget>(known));
      ++matches;
    }
    if (matches == 0) {
      arguments.refuse("lora-targets",
                       fmt::format("{} is not all-linear or one of {}.{}", in_quotes(name),
                                   join(names_of<LoraTarget>()), suggestion(name, names_of<LoraTarget>())));
    }
  }
  if (targets.empty()) arguments.refuse("lora-targets", "it names no layer");
  return targets;
}

std::optional<Lora> read_lora(const Arguments& arguments) {
  const int64_t rank = arguments.integer("lora-rank", 0, 4096).value_or(0);
  if (rank > 0)
    return Lora{rank, arguments.positive("lora-alpha").value_or(2 * static_cast<double>(rank)),
                read_lora_targets(arguments)};
  for (const char* option : {"lora-alpha", "lora-targets"}) {
    if (arguments.has(option) && !arguments.has("lora-rank"))
      arguments.refuse(option, "it needs --lora-rank");
  }
  return std::nullopt;
}

int64_t read_recompute(const Arguments& arguments, const ModelSource& model) {
  const std::string word = lowercase(arguments.text("recompute").value_or("none"));
  if (word == "none" || word == "auto") return 0;
  if (word == "full") return kAllLayers;
  const std::optional<int64_t> layers = parse_integer(word);
  if (!layers || *layers < 0 || *layers > model.full_layers)
    arguments.refuse("recompute", fmt::format("it must be none, auto, full, or a number of layers up to {}",
                                              model.full_layers));
  return *layers;
}

void read_optimiser(const Arguments& arguments, Job& job) {
  OptimiserSettings& optimiser = job.optimiser;
  optimiser.lr = arguments.number("lr").value_or(default_learning_rate(job));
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
  execution.parallel = arguments.choice<Parallel>("parallel").value_or(execution.parallel);
  const std::string reduced = lowercase(arguments.text("reduce-in").value_or("fp32"));
  if (reduced != "fp32" && reduced != "bf16") arguments.refuse("reduce-in", "it must be fp32 or bf16");
  execution.reduces_in_bf16 = reduced == "bf16";
  execution.graph = arguments.flag("graph");
  execution.tune = arguments.flag("tune");
  execution.deterministic = arguments.flag("deterministic");
}

}  // namespace

std::vector<Option> step_options() {
  const Execution usual;
  return {
      config_option(),
      {"accelerator", "NAME", "cpu, or a device such as h100 or mi300x [detected]"},
      hardware_option(),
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
      {"batch-size", "N", "Samples in a device's micro-batch, or max [1]"},
      choice_option("precision", "Number format", usual.precision),
      choice_option("kernels", "Ours, or plain ATen operators", usual.kernels),
      choice_option("attention", "Attention kernel", usual.attention),
      choice_option("kv-heads", "K/V heads as attention gets them", usual.kv_heads),
      {"threads", "N", "CPU threads [this process's share]"},
      {"tune", "",
       "Search for the fastest GEMM kernels (TunableOp; ROCm, or CUDA with LibTorch 2.14 or newer)",
       Option::Takes::flag},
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
           .help = "Samples in a step, on all ranks; sets the accumulation",
           .rival = "grad-accum"},
          {"data", "DATA", "synthetic, uniform, or a .npy or JSON Lines file of tokens [synthetic]"},
          {"seed", "N", "Of generated weights and data [42]"},
          {"lr", "RATE", "Peak learning rate [by the model's width]"},
          {"lr-warmup", "N", "Steps over which the rate rises from 0 [10]"},
          choice_option("schedule", "The rate after that", OptimiserSettings().schedule),
          {"weight-decay", "X", "AdamW's, on every weight [0.01]"},
          {"clip-grad", "X", "Largest gradient norm; 0 is off [1]"},
          {"lora-rank", "N", "Train LoRA adapters of this rank, and freeze the rest [off]"},
          {"lora-alpha", "X", "Their scale is this over the rank [twice the rank]"},
          {"lora-targets", "NAME", "Their layers, such as q_proj,k_proj, or all-linear [q_proj,v_proj]",
           Option::Takes::list},
          {"recompute", "LAYERS",
           "Layers that keep only their input: none, full, a number, or auto for the fewest that fit [none]"},
          choice_option("parallel", "How ranks divide the model", Parallel::automatic),
          {"shard-size", "N", "Ranks in a shard group of hsdp [a node's]"},
          {"reduce-in", "TYPE", "Sharded gradients travel as fp32 or bf16 [fp32]"},
          choice_option("inject-fault", "Go wrong on purpose, to test a gate", Fault::none),
      });
  return options;
}

Job job_from(const Arguments& arguments, DefaultModel default_model, int64_t ranks) {
  const std::optional<std::string> model = named_model(arguments);
  const bool is_gpu_slice = !model && default_model == DefaultModel::gpu_slice;
  Job job{.model = find_model(model.value_or(is_gpu_slice ? "llama2-70b" : "tiny")),
          .lora = read_lora(arguments),
          .topology = {ranks}};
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
  job.execution.recompute = read_recompute(arguments, job.model);
  if (job.lora && job.model.spec.typical_layer().mlp.has_router &&
      *job.lora->targets.rbegin() >= LoraTarget::gate)
    arguments.refuse("lora-targets", "adapters on the experts of a mixture are not supported");
  return job;
}

bool wants_largest_batch(const Arguments& arguments) {
  return lowercase(arguments.text("batch-size").value_or("")) == "max";
}

void fit_job(const Arguments& arguments, Job& job, const Capacity& capacity) {
  const Parallel asked = job.execution.parallel;
  if (arguments.has("shard-size") && (asked == Parallel::ddp || asked == Parallel::fsdp))
    arguments.refuse("shard-size", "it goes only with --parallel hsdp or auto");
  choose_strategy(job, capacity, arguments.integer("shard-size", 1, kLargestCount));
  const Capacity room = capacity.leaving(wants_largest_batch(arguments) ? kSpareOfLargestBatch : kUsualSpare);
  if (wants_largest_batch(arguments)) {
    const auto rank_batch = arguments.has("global-batch") ? std::optional(job.rank_batch()) : std::nullopt;
    job.batch_size = largest_batch(job, room, rank_batch);
    if (rank_batch) job.grad_accum = *rank_batch / job.batch_size;
    log_info(fmt::format("--batch-size max is {}", job.batch_size));
  }
  if (lowercase(arguments.text("recompute").value_or("")) == "auto") {
    job.execution.recompute = least_recomputation(job, room).value_or(kAllLayers);
    log_info("--recompute auto is " + job.recompute_name());
  }
  use_spare_memory(job, room);
}

}  // namespace accelbench
