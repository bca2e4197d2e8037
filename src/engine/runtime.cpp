#include "engine/runtime.hpp"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <malloc.h>

#include <climits>
#include <cstdlib>

#include "accelbench/error.hpp"
#include "bench/job_checks.hpp"
#include "engine/gpu/gpu.hpp"
#include "util/host.hpp"
#include "util/launch.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

int start_threads(const Execution& execution) {
  // LibTorch counts physical cores and reads OMP_NUM_THREADS, but knows nothing of a container's quota.
  const int64_t share = std::clamp<int64_t>(host_cpu().compute_units / execution.ranks_on_these_cores, 1,
                                            at::get_num_threads());
  const auto threads = static_cast<int>(execution.threads > 0 ? execution.threads : share);
  at::set_num_threads(threads);
  kernels::set_cpu_threads(threads);
  return threads;
}

/// On a CPU with AMX, LibTorch hands fp8 GEMMs to oneDNN, which lacks the fnuz types and is hundreds of times
/// slower than LibTorch's own emulation.
bool uses_onednn(Precision precision) { return precision != Precision::fp8; }

Runtime start_cpu(const Execution& execution, int threads) {
  // LibTorch then asks for huge pages, which spare the GEMMs most misses in the address cache.
  setenv("THP_MEM_ALLOC_ENABLE", "1", /*replace=*/0);
  // Freed temporaries stay in the heap, so that a steady step takes no page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  at::globalContext().setUserEnabledMkldnn(uses_onednn(execution.precision));
  const kernels::CpuKernelSet* kernels = choose_cpu_kernels();
  return {at::kCPU, threads, kernels, kernels,
          cpu_gemm_mode(*kernels, execution.kernels, execution.precision)};
}

bool has_grouped_gemm(const std::string& architecture) {
  if (architecture.starts_with("gfx9")) return environment_variable("ROCM_ALLOW_GROUP_GEMM_CK") == "1";
  return architecture == "sm_90" || (architecture.starts_with("sm_10") && architecture.size() == 6);
}

Runtime start_gpu(const Execution& execution, const DeviceInfo& info, int threads) {
  // The libraries read these once, on their first GEMM.
  if (execution.tune) {
    setenv("PYTORCH_TUNABLEOP_ENABLED", "1", /*replace=*/1);
    // Otherwise it leaves a file in the working folder, and a later run takes its choices from that.
    setenv("PYTORCH_TUNABLEOP_FILENAME", "", /*replace=*/0);
  }
  if (execution.deterministic) setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*replace=*/0);

  // ROCm's LibTorch also calls its devices CUDA.
  const at::Device device(at::kCUDA, static_cast<c10::DeviceIndex>(info.index));
  if (!at::hasCUDA())
    throw BadInput("the driver shows a GPU, but LibTorch cannot use it; run `accelbench doctor`");
  at::globalContext().lazyInitDevice(device.type());
  at::accelerator::setDeviceIndex(device.index());
  if (execution.graph)
    at::accelerator::setCurrentStream(
        c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device));

  // TunableOp passes over GEMMs with an fp32 result, which would leave a third of them untuned.
  const bool accumulates = !is_tunable_op_on() && can_accumulate_gemms(device);
  return {device,
          threads,
          &gpu_kernel_set(),
          nullptr,
          accumulates ? GemmMode::accumulated : GemmMode::added,
          info.architecture.starts_with("gfx94") ? kFnuzFp8 : Fp8Types(),
          has_grouped_gemm(info.architecture)};
}

}  // namespace

const kernels::CpuKernelSet* choose_cpu_kernels() {
  const std::vector<const kernels::CpuKernelSet*> sets = kernels::runnable_cpu_kernels();
  const std::optional<std::string> wanted = environment_variable("ACCELBENCH_CPU_ISA");
  if (!wanted) return sets.front();
  std::vector<std::string> names;
  for (const kernels::CpuKernelSet* set : sets) {
    if (names.emplace_back(set->name) == lowercase(*wanted)) return set;
  }
  throw BadInput(
      fmt::format("ACCELBENCH_CPU_ISA is {}, and this CPU runs only {}", in_quotes(*wanted), join(names)));
}

GemmMode cpu_gemm_mode(const kernels::CpuKernelSet& set, Kernels wanted, Precision precision) {
  if (wanted == Kernels::fused && set.prefers_own_gemm) return GemmMode::own;
  return uses_onednn(precision) && set.has_bf16_instructions ? GemmMode::added : GemmMode::widened;
}

Runtime start_runtime(const Execution& execution, const DeviceInfo& device) {
  const int threads = start_threads(execution);
  at::globalContext().setDeterministicAlgorithms(execution.deterministic, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
  return device.is_gpu ? start_gpu(execution, device, threads) : start_cpu(execution, threads);
}

std::map<std::string, std::string> library_settings(const Runtime& runtime, const Job& job) {
  std::map<std::string, std::string> settings{{"bf16_products", name_of(runtime.gemm_mode)}};
  if (runtime.device.is_cpu()) return settings;
  at::Context& context = at::globalContext();
  const auto on_or_off = [](bool is_on) { return is_on ? "on" : "off"; };
  const auto last_word = [](const std::string& name) { return lowercase(name.substr(name.rfind(':') + 1)); };
  settings["tf32"] = on_or_off(context.allowTF32CuBLAS());
  settings["bf16_reduced_precision_reduction"] = on_or_off(
      context.allowBF16ReductionCuBLAS() == at::CuBLASReductionOption::AllowReducedPrecisionWithSplitK);
  settings["blas"] = last_word(at::BlasBackendToString(context.blasPreferredBackend()));
  if (job.execution.precision == Precision::fp8) {
    settings["fp8_products"] =
        name_of(can_accumulate_fp8_gemms(runtime.device) ? GemmMode::accumulated : GemmMode::added);
  }
  if (job.topology.ranks > 1) settings["collective_stream_priority"] = "high";
  if (at::Context::hasROCM())
    settings["rocm_flash_attention"] =
        last_word(at::ROCmFABackendToString(context.getROCmFAPreferredBackend()));
  return settings;
}

int64_t peak_memory_bytes(at::Device device) {
  return device.is_cpu() ? peak_resident_bytes()
                         : at::accelerator::getDeviceStats(device.index()).allocated_bytes[0].peak;
}

void release_cached_memory(at::Device device) {
  if (!device.is_cpu()) at::accelerator::emptyCache();
}

}  // namespace accelbench
