// The fused kernels against the reference Ops, on the device that will run them.
#pragma once

#include "bench/device_checks.hpp"
#include "engine/checks/attention_check.hpp"
#include "engine/checks/kernel_cases.hpp"
#include "engine/runtime.hpp"

namespace accelbench {

/// The job's own widths and types, with this many tokens.
CaseShape case_shape(const Job& job, const Runtime& runtime, int64_t tokens);

/// AttentionCheck's error ratio for the attention that `execution` gets on this device.
double attention_error(const Runtime& runtime, const Execution& execution, const AttentionShape& shape);

std::vector<KernelVerdict> check_all_kernels(const Runtime& runtime);

/// A quick check at the job's own widths. Throws RunFailed, pointing to --kernels reference.
void require_sound_kernels(const Runtime& runtime, const Job& job);

}  // namespace accelbench
