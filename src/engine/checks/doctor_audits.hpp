// The audits of `doctor`: small jobs whose sizes reach each variant of each kernel, in every precision.
#pragma once

#include "bench/device_checks.hpp"
#include "bench/ranks/ranks.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

/// Each kernel's worst score. On a GPU, each back end of attention counts as a kernel.
std::vector<KernelVerdict> audit_kernels(const DeviceInfo& device);

/// Those of the collectives, in a job that is sharded over all ranks. All ranks call it.
std::vector<KernelVerdict> audit_collectives(const DeviceInfo& device, Ranks& ranks);

}  // namespace accelbench
