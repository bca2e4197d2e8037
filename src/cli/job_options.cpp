#include "cli/job_options.hpp"

#include "job/adapter_config.hpp"
#include "python/hub.hpp"

namespace accelbench {

JobOptions::JobOptions() {
  group(kCommonGroup);
  add("model", job.model, text({"MODEL", ValueSyntax::Path::file, builtin_model_names()}),
      "A model on the Hugging Face Hub, as ORG/NAME or ORG/NAME@REVISION, a Transformers model folder, a "
      "config.json, or a built-in shape: " +
          join(builtin_model_names()) + ". The last two get seeded weights",
      {.by_default = "tiny, but 4 layers of llama2-70b when a GPU is timed or planned",
       .rival = "model-size"});
  add("accelerator", accelerator, text({"NAME", ValueSyntax::Path::none, {"cpu", "h100", "mi300x"}}),
      "The device: cpu, or a GPU such as h100 or mi300x. A run is refused if the machine has another. plan "
      "takes a list",
      {.by_default = "this machine's GPU, or else its CPU"});
  add("seq-len", job.seq_len, whole_number(2, kLongestSequence), "Sequence length, in tokens");
  add("batch-size", job.batch_size, whole_number(1, kLargestCount, {{"max", kFitToMemory}}),
      "Samples per device in one micro-batch, or max for the most that fit");
  add("precision", job.execution.precision, choice<Precision>(),
      "Number format. bf16 and fp8 are mixed precision with fp32 master weights, and bf16-pure keeps none");
  add_config();

  group("Model and device");
  add("layers", job.layers, whole_number(1, kLargestCount),
      "Keep only the first N decoder layers, so that a large model fits on fewer devices");
  add("model-size", job.model,
      one_of<std::string>({{"7B", "llama2-7b"}, {"13B", "llama2-13b"}, {"70B", "llama2-70b"}}),
      "Use Llama 2 of this size, in place of --model", {.placeholder = "SIZE", .rival = "model"});
  add_hardware();
}

void JobOptions::add_training_options() {
  group("Batch and memory");
  add("grad-accum", job.grad_accum, whole_number(1, kLargestCount),
      "Gradient accumulation: micro-batches per optimiser step",
      {.by_default = "1, but 8 for a GPU's default model", .rival = "global-batch"});
  add("global-batch", job.global_batch, whole_number(1, kLargestCount),
      "Samples per optimiser step over all devices, from which the gradient accumulation follows",
      {.rival = "grad-accum"});
  add("recompute", job.execution.recompute,
      whole_number(0, kLargestCount, {{"none", 0}, {"auto", kFitToMemory}, {"full", kAllLayers}}),
      "Gradient checkpointing: none, full, a number of layers, or auto for the fewest layers that fit",
      {.placeholder = "LAYERS"});

  group("LoRA");
  add("lora-rank", job.lora_rank, whole_number(0, kLargestLoraRank),
      "Freeze the model and train LoRA adapters of this rank",
      {.by_default = "0, which is full fine-tuning"});
  add("lora-alpha", job.lora_alpha, positive_number(),
      "LoRA's alpha: the adapters are scaled by alpha / rank", {.by_default = "twice the rank"});
  add({{.takes = Takes::list, .by_default = "q_proj,v_proj, or qkv_proj where those are one"},
       "lora-targets",
       "The modules that get LoRA adapters, such as q_proj,k_proj, or all-linear",
       "",
       {"NAME", ValueSyntax::Path::none, names_of<LoraTarget>()},
       [this](const std::vector<std::string>& words) { job.lora_targets = parse_lora_targets(words); }});

  group(kOptimiserGroup);
  add("lr", job.lr, non_negative_number(), "Peak learning rate",
      {.by_default = "chosen from the model's hidden size"});
  add("lr-warmup", job.optimiser.lr_warmup, whole_number(0, kMostSteps),
      "Steps over which the learning rate rises from 0 to its peak");
  add("schedule", job.optimiser.schedule, choice<Schedule>(), "Learning-rate schedule after its warm-up");
  add("weight-decay", job.optimiser.weight_decay, non_negative_number(),
      "Weight decay, which applies to norms and biases too");
  AdamConstants& adam = job.optimiser.adam;
  add("adam-beta1", adam.beta1, number_between(0, 0.999999), "Decay rate of AdamW's first moment");
  add("adam-beta2", adam.beta2, number_between(0, 0.999999), "Decay rate of AdamW's second moment");
  add("adam-epsilon", adam.epsilon, number_between(1e-30, 1), "The term that AdamW adds to its denominator");
  add("router-aux-loss-coef", job.aux_loss_weight, non_negative_number(),
      "The weight of a mixture's load-balancing loss, or 0 for none",
      {.by_default = "the config's if that sets output_router_logits, and otherwise 0"});
  add("clip-grad", job.optimiser.clip_grad, non_negative_number(),
      "Clip the global gradient norm to this value, or not at all with 0");

  group(kParallelGroup);
  add("parallel", job.execution.parallel, choice<Parallel>(),
      "Data-parallel strategy. auto takes the first of ddp, hsdp and fsdp that fits");
  add("shard-size", job.shard_size, whole_number(1, kLargestCount),
      "With hsdp, the number of ranks that share one copy of the model",
      {.by_default = "the ranks of a node"});
  add("reduce-in", job.execution.reduces_in_bf16, one_of<bool>({{"fp32", false}, {"bf16", true}}),
      "Data type in which fsdp and hsdp reduce-scatter gradients", {.placeholder = "TYPE"});
}

void JobOptions::add_kernel_options() {
  Execution& execution = job.execution;
  group("Kernels");
  add("kernels", execution.kernels, choice<Kernels>(),
      "Use accelbench's fused kernels, or plain PyTorch operators as a reference");
  add("attention", execution.attention, choice<AttentionKernel>(),
      "Attention kernel. tiled is accelbench's own for CPUs, and the others are PyTorch's SDPA back ends");
  add("kv-heads", execution.kv_heads, choice<KvHeads>(),
      "In grouped-query attention, pass each K/V head once, or repeat it for each query head");
  add("expert-gemms", execution.expert_gemms, choice<ExpertGemms>(),
      "Multiply a mixture's experts with LibTorch's grouped GEMM, or in a loop. auto takes the first where "
      "it is one kernel");
  add("threads", execution.threads, whole_number(1, 1024), "CPU threads for each rank",
      {.by_default = "the rank's share of the cores"});
  add_flag("tune", execution.tune,
           "Search for the fastest GEMM kernels with TunableOp (ROCm, or CUDA with LibTorch 2.14 or newer)");
  add_flag("deterministic", execution.deterministic,
           "Use deterministic kernels, so that reruns are bit-identical");
}

Job JobOptions::resolve(const JobRequest& request, int64_t ranks,
                        const std::optional<Capacity>& capacity) const {
  if (has("model") && has("model-size")) refuse("model-size", "--model already names the model");
  const std::optional<AdapterConfig> adapter =
      request.is_only_counted && request.model ? find_adapter(*request.model) : std::nullopt;
  try {
    JobRequest local = adapter ? adapter->applied_to(request) : request;
    if (const auto name = local.model_name.empty() ? hub_name(local.model.value_or("")) : std::nullopt) {
      Ranks alone;
      local.model = hub_snapshot({*name, HubPart::config, python, "--model"}, alone) / "config.json";
      local.model_name = name->repository;
    }
    Job resolved =
        capacity ? accelbench::resolve(local, ranks, *capacity) : accelbench::resolve(local, ranks);
    if (adapter) resolved.model.spec.notes.push_back(adapter->description(*request.model));
    return resolved;
  } catch (const BadInput& error) {
    const auto* of_option = dynamic_cast<const BadOption*>(&error);
    if (of_option != nullptr && (!adapter || has(of_option->option())))
      refuse(of_option->option(), error.what());
    if (!adapter) throw;
    throw BadInput(fmt::format("--model {}, and that cannot be planned: {}",
                               adapter->description(*request.model), error.what()));
  }
}

}  // namespace accelbench
