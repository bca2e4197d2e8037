// The process-wide state of LibTorch and of our kernels, set up for one job on one device.
#pragma once

#include <c10/core/Device.h>

#include <map>
#include <string>

#include "accelbench/hardware.hpp"
#include "engine/ops/gemms.hpp"
#include "job/job.hpp"
#include "kernels/cpu/cpu_kernels.hpp"

namespace accelbench {

struct Runtime {
  at::Device device;
  int64_t threads;
  const kernels::KernelSet* kernels;
  const kernels::CpuKernelSet* cpu_kernels;  ///< the same as `kernels`, or null where those are a GPU's
  GemmMode gemm_mode;
  Fp8Types fp8;
  bool has_grouped_gemm = false;  ///< as one kernel, for bf16; elsewhere LibTorch loops over the groups

  /// Real or emulated ones.
  bool has_gpu_kernels() const { return cpu_kernels == nullptr; }
};

/// Throws BadInput if ACCELBENCH_CPU_ISA names none that this CPU runs.
const kernels::CpuKernelSet* choose_cpu_kernels();

/// How a CPU with these kernels multiplies.
GemmMode cpu_gemm_mode(const kernels::CpuKernelSet& set, Kernels wanted, Precision precision);

/// Throws BadInput if the device or LibTorch cannot do what `execution` asks.
Runtime start_runtime(const Execution& execution, const DeviceInfo& device);

std::map<std::string, std::string> library_settings(const Runtime& runtime, const Job& job);
int64_t peak_memory_bytes(at::Device device);
/// Returns the memory of freed tensors to the device.
void release_cached_memory(at::Device device);

}  // namespace accelbench
