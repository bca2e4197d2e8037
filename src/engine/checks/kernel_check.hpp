// The fused kernels against the reference backend, on the device that will run them.
#pragma once

#include "bench/device_checks.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

std::vector<KernelVerdict> check_all_kernels(const Runtime& runtime);

/// A quick check at the job's own sizes. Throws RunFailed, pointing to --kernels reference.
void require_sound_kernels(const Runtime& runtime, const Job& job);

}  // namespace accelbench
