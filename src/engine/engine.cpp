#include "engine/engine.hpp"

#include <torch/headeronly/version.h>

#include "bench/job_checks.hpp"
#include "engine/checks/doctor_audits.hpp"
#include "engine/device_trainer.hpp"
#include "engine/failures.hpp"
#include "engine/parallel/c10d.hpp"

namespace accelbench {
namespace {

void warn_of_rounded_gradients(const Job& job, const Runtime& runtime, Warnings& warnings) {
  const bool has_fp32_totals = job.execution.scattered_bytes() > compute_bytes(job.execution.precision);
  if (runtime.gemm_mode == GemmMode::accumulated || !has_fp32_totals || is_tunable_op_on()) return;
  warnings.add(
      "this LibTorch and device cannot add a bf16 GEMM to an fp32 total, so weight gradients are rounded to "
      "bf16 and added in a pass of their own, which is slower");
}

}  // namespace

std::string libtorch_version() { return TORCH_VERSION; }

void require_engine() {}

std::string cpu_kernel_set() { return choose_cpu_kernels()->name; }

std::unique_ptr<SharedStore> open_store(const Launch& launch, double timeout_s) {
  return translating_failures([&] { return open_c10d_store(launch, timeout_s); });
}

std::unique_ptr<Trainer> make_trainer(const TrainerInputs& inputs, const DeviceInfo& device) {
  return translating_failures([&] {
    const Job& job = inputs.job;
    const Runtime runtime = start_runtime(job.execution, device);
    if (device.is_gpu) warn_of_rounded_gradients(job, runtime, inputs.warnings);
    return device_trainer(inputs, runtime, connect_mesh(inputs.ranks, job.topology, runtime.device));
  });
}

std::vector<KernelVerdict> check_kernels_on(const DeviceInfo& device) {
  return translating_failures([&] { return audit_kernels(device); });
}

std::vector<KernelVerdict> check_collectives_across(const DeviceInfo& device, Ranks& ranks) {
  return translating_failures([&] { return audit_collectives(device, ranks); });
}

void check_collectives_on(const DeviceInfo& device) {
  translating_failures([&] { run_collectives_alone(start_runtime({}, device).device); });
}

}  // namespace accelbench
