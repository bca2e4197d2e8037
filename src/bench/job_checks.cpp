#include "bench/job_checks.hpp"

#include <sstream>

#include "accelbench/error.hpp"
#include "job/memory_plan.hpp"
#include "util/launch.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

void check_precision(const Job& job, const DeviceInfo& device) {
  const Precision precision = job.execution.precision;
  const std::string& architecture = device.architecture;
  const int64_t capability =
      architecture.starts_with("sm_") ? parse_integer(architecture.substr(3)).value_or(0) : 1000;
  if (capability < 80 && precision != Precision::fp32) {
    throw BadInput(device.name + " has no bf16; use --precision fp32 --kernels reference");
  }
  if (precision != Precision::fp8) return;
  if (capability < 89 || architecture.starts_with("gfx90"))
    throw BadInput(device.name + " has no fp8; use --precision bf16");
  const ModelSpec& model = job.model.spec;
  const AttentionSpec& attention = model.typical_layer().attention;
  const MlpSpec& mlp = model.typical_layer().mlp;
  for (const auto& [what, size] : {std::pair("--batch-size x --seq-len", job.micro_batch_tokens()),
                                   {"hidden_size", model.hidden_size},
                                   {"intermediate_size", mlp.intermediate_size},
                                   {"the size of the queries", attention.q_size()},
                                   {"the size of Q, K and V together", attention.qkv_size()}}) {
    if (size % kFp8Multiple != 0)
      throw BadInput(fmt::format("--precision fp8 needs sizes divisible by {}, as GPUs do, and {} is {}",
                                 kFp8Multiple, what, size));
  }
}

void check_gpu_options(const Execution& execution, const DeviceInfo& device) {
  if (!device.is_gpu && (execution.graph || execution.tune)) {
    throw BadInput(
        fmt::format("{} needs a GPU, and this run is on the CPU", execution.graph ? "--graph" : "--tune"));
  }
  if (execution.tune && execution.deterministic)
    throw BadInput("--tune picks kernels by the clock, so it cannot go with --deterministic");
  if (execution.graph && execution.fault != Fault::none)
    throw BadInput("--inject-fault cannot go with --graph");
}

void check_fault(const Job& job) {
  const Execution& execution = job.execution;
  if (execution.fault == Fault::replica_drift && job.topology.replicas() == 1)
    throw BadInput("--inject-fault replica-drift needs replicas: several ranks under ddp or hsdp");
  if (execution.fault == Fault::truncate_bf16 && execution.precision == Precision::fp32)
    throw BadInput("--inject-fault truncate-bf16 needs a precision that uses bf16");
  if (execution.fault == Fault::wrong_expert &&
      job.model.spec.typical_layer().mlp.active_experts() == job.model.spec.typical_layer().mlp.experts())
    throw BadInput("--inject-fault wrong-expert needs a mixture of experts, such as --model tiny-moe");
  if (!execution.faulty_layer) return;
  if (execution.fault == Fault::grad_scale)
    throw BadInput("--inject-fault grad-scale is in the loss, so it takes no layer");
  if (*execution.faulty_layer >= job.model.spec.depth()) {
    throw BadInput(fmt::format("--inject-fault is {}, but the model's layers are 0 to {}",
                               execution.fault_name(), job.model.spec.depth() - 1));
  }
}

}  // namespace

void check_job_runs_on(const Job& job, const DeviceInfo& device, Warnings& warnings) {
  const Execution& execution = job.execution;
  check_precision(job, device);
  check_gpu_options(execution, device);
  if (execution.reduces_in_bf16 && (job.topology.shard_size == 1 || execution.precision == Precision::fp32))
    throw BadInput("--reduce-in bf16 needs fsdp or hsdp on several ranks, and a precision that uses bf16");
  if (execution.graph && job.topology.ranks > 1) throw BadInput("--graph needs a single rank");
  check_fault(job);
  if (execution.precision == Precision::bf16_pure) {
    warnings.add(
        "--precision bf16-pure has no fp32 weights, so an update under about 0.3% of a weight rounds away");
  }
  if (execution.fault != Fault::none) {
    warnings.add(fmt::format("FAULT INJECTED: {}. This run is wrong on purpose", execution.fault_name()));
  }
}

bool is_tunable_op_on() { return environment_variable("PYTORCH_TUNABLEOP_ENABLED") == "1"; }

void settle_tuning(Execution& execution, const DeviceInfo& device, const std::string& libtorch_version,
                   Warnings& warnings) {
  std::pair<int, int> version;
  char dot = 0;
  std::istringstream(libtorch_version) >> version.first >> dot >> version.second;
  if (!execution.tune || !device.architecture.starts_with("sm_") || version >= std::pair(2, 14)) return;
  if (is_tunable_op_on()) return;
  execution.tune = false;
  warnings.add(
      fmt::format("--tune is left off: on NVIDIA GPUs, LibTorch {} has one kernel for each GEMM, so tuning "
                  "would only slow the run. It needs 2.14 or newer",
                  libtorch_version));
}

void check_job_fits(const Job& job, const DeviceInfo& device, const Capacity& capacity) {
  if (job.model.foreign || fits(job, capacity)) return;
  throw BadInput(fmt::format("{} does not fit: it needs about {} of memory{}, and {} has {} free{}{}",
                             job.model.label(), human_bytes(plan_memory(job, device.is_gpu).total()),
                             job.topology.ranks > 1 ? " on each of " + job.placement_label() : "",
                             device.is_gpu ? device.name : "this machine", human_bytes(capacity.bytes),
                             job.topology.ranks > 1 ? " for each. " : ". ", what_would_fit(job, capacity)));
}

}  // namespace accelbench
