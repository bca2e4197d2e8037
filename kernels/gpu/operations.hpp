// The host entry point of each kernel. ACCELBENCH_GPU names the namespace (cuda, rocm or emulated), so
// that one program can hold the real kernels and their emulation.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/kernel_set.hpp"

#define ACCELBENCH_GPU_QUOTE(name) #name
#define ACCELBENCH_GPU_NAME(name) ACCELBENCH_GPU_QUOTE(name)

namespace accelbench::kernels::ACCELBENCH_GPU {

// The most blocks that leave a partial sum in scratch memory. They do not depend on the device, so neither
// does the split of a sum.
inline constexpr int64_t kWeightGradPartials = 256;
inline constexpr int64_t kReducePartials = 4096;

inline int64_t scratch_floats(int64_t dim) { return std::max(kWeightGradPartials * dim, kReducePartials); }

ACCELBENCH_KERNELS(ACCELBENCH_KERNEL_DECLARATION)

inline constexpr KernelSet kSet{.name = ACCELBENCH_GPU_NAME(ACCELBENCH_GPU),
                                .scratch_floats = scratch_floats,
                                ACCELBENCH_KERNELS(ACCELBENCH_KERNEL_INITIALISER)};

}  // namespace accelbench::kernels::ACCELBENCH_GPU
