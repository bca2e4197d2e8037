#include "engine/checks/doctor_audits.hpp"

#include "bench/job_checks.hpp"
#include "engine/audit/auditor.hpp"
#include "engine/device_trainer.hpp"
#include "engine/ops/sdpa.hpp"
#include "engine/parallel/c10d.hpp"

namespace accelbench {
namespace {

struct Shape {
  const char* name;
  int64_t seq_len, hidden_size, intermediate_size, vocab_size;
  AttentionSpec attention;
  std::optional<MixtureSpec> mixture;
  bool is_like_gemma = false;
};

const Shape kOddSizes{
    "odd sizes", 37,  33,
    65,          131, {.heads = 3, .kv_heads = 1, .head_dim = 10, .qkv_bias = true, .qk_norm = true}};
const Shape kSmallModel{"hidden size 576", 72, 576, 1536, 4099, {.heads = 6, .kv_heads = 2, .head_dim = 48}};
const Shape kOddMixture{"an odd mixture",
                        37,
                        33,
                        65,
                        131,
                        {.heads = 3, .kv_heads = 1, .head_dim = 10, .rope = {.unrotated = 4}},
                        MixtureSpec{.experts = 7, .active_experts = 3, .aux_loss_weight = 0.1},
                        true};
const Shape kMixture{"72 experts",
                     16,
                     64,
                     32,
                     131,
                     {.heads = 2, .kv_heads = 1, .head_dim = 16},
                     MixtureSpec{.experts = 72, .active_experts = 4, .normalises = true}};
// Each has the rows of a 70B model in some operations, and is thin otherwise.
const Shape kLongNorms{"hidden size 8192", 8, 8192, 16, 32, {.heads = 1, .kv_heads = 1, .head_dim = 16}};
const Shape kLongRows{
    "128,256 logits", 8, 16, 28672, 128256, {.heads = 64, .kv_heads = 8, .head_dim = 128, .qk_norm = true}};
// The vendors' fastest kernels need heads of 128.
const Shape kWideHeads{"heads of 128", 256, 256, 16, 32, {.heads = 4, .kv_heads = 2, .head_dim = 128}};
const Shape kWindow{
    "a window of 100", 384, 256, 16, 32, {.heads = 4, .kv_heads = 2, .head_dim = 128, .window = 100}};

Job job_of(const Shape& shape, Execution execution) {
  Job job{.model = find_model("tiny"),
          .data = "uniform",
          .seq_len = shape.seq_len,
          .batch_size = 2,
          .grad_accum = 2,
          .total_steps = 1,
          .execution = execution};
  ModelSpec& model = job.model.spec;
  model.hidden_size = shape.hidden_size;
  model.vocab_size = shape.vocab_size;
  model.layers = {{shape.attention,
                   {.intermediate_size = shape.intermediate_size,
                    .activation = shape.is_like_gemma ? Activation::gelu_tanh : Activation::silu,
                    .mixture = shape.mixture}}};
  model.norm_offset = shape.is_like_gemma ? 1 : 0;
  // So that the scores spread as a trained model's do.
  model.init_stddev = 1.5 / std::sqrt(static_cast<double>(shape.hidden_size));
  return job;
}

KernelVerdict& verdict_of(std::vector<KernelVerdict>& verdicts, const std::string& kernel) {
  const auto known = std::ranges::find(verdicts, kernel, &KernelVerdict::kernel);
  return known != verdicts.end() ? *known : verdicts.emplace_back(KernelVerdict{kernel});
}

void audit_job(const Job& job, const std::string& label, const DeviceInfo& device, Ranks& ranks,
               std::vector<KernelVerdict>& verdicts) {
  const auto named = [&](const std::string& kernel) {
    return kernel == "attention" && device.is_gpu
               ? fmt::format("attention ({})", name_of(job.execution.attention))
               : kernel;
  };
  const auto note_failure = [&](const std::string& kernel, const std::exception& failure) {
    std::string& text = verdict_of(verdicts, named(kernel)).failure;
    if (text.empty()) text = failure.what();
  };
  Warnings unshown(Warnings::Logged::no);
  try {
    check_job_runs_on(job, device, unshown);
    const Runtime runtime = start_runtime(job.execution, device);
    const TrainingData data = prepare_data(job, {}, unshown);
    const auto trainer = device_trainer({job, data.train, nullptr, ranks, unshown}, runtime,
                                        connect_mesh(ranks, job.topology, runtime.device));
    const recorded::Audit found = trainer->audit({}).value();
    for (const recorded::KernelScore& score : found.kernels) {
      KernelVerdict& verdict = verdict_of(verdicts, named(score.name));
      if (score.worst_score >= verdict.error_ratio)
        std::tie(verdict.error_ratio, verdict.worst_case) = std::tie(score.worst_score, label);
    }
  } catch (const BadInput&) {
    return;  // the device lacks this precision, or this back end cannot serve
  } catch (const KernelFailure& failure) {
    note_failure(failure.kernel, failure);
  } catch (const SharedFailure& failure) {
    note_failure("attention", failure);
  }
}

}  // namespace

std::vector<KernelVerdict> audit_kernels(const DeviceInfo& device) {
  std::vector<KernelVerdict> verdicts;
  Ranks alone;
  const auto audit = [&](const Shape& shape, const Execution& execution) {
    audit_job(job_of(shape, execution), fmt::format("{}, {}", name_of(execution.precision), shape.name),
              device, alone, verdicts);
  };
  const AttentionKernel for_any_size = device.is_gpu ? AttentionKernel::math : AttentionKernel::automatic;
  for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::bf16_pure, Precision::fp8}) {
    for (const Shape& shape : {kOddSizes, kSmallModel, kOddMixture, kMixture, kLongNorms, kLongRows}) {
      if (precision != Precision::fp8 || !shape.mixture)
        audit(shape, {.precision = precision, .attention = for_any_size});
    }
  }
  for (const Shape& shape : {kWideHeads, kWindow}) {
    if (!device.is_gpu) {
      for (const Precision precision : {Precision::fp32, Precision::bf16})
        audit(shape, {.precision = precision});
      continue;
    }
    for (const AttentionKernel back_end : kFusedBackEnds) {
      for (const KvHeads layout : {KvHeads::grouped, KvHeads::repeated})
        audit(shape, {.attention = back_end, .kv_heads = layout});
    }
  }
  release_cached_memory(start_runtime({}, device).device);
  return verdicts;
}

std::vector<KernelVerdict> audit_collectives(const DeviceInfo& device, Ranks& ranks) {
  Job job =
      job_of(kSmallModel, {.precision = Precision::fp32,
                           .attention = device.is_gpu ? AttentionKernel::math : AttentionKernel::automatic,
                           .parallel = Parallel::fsdp,
                           .ranks_on_these_cores = ranks.launch().local_ranks});
  job.topology = {ranks.count(), ranks.count()};
  std::vector<KernelVerdict> verdicts;
  audit_job(job, job.placement_label(), device, ranks, verdicts);
  std::erase_if(verdicts, [](const KernelVerdict& verdict) {
    return verdict.failure.empty() && !verdict.kernel.starts_with("all_") &&
           verdict.kernel != "reduce_scatter";
  });
  return verdicts;
}

}  // namespace accelbench
