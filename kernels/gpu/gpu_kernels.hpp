// The GPU kernels of this build's vendor. Pointers are device pointers, and Launch::stream is a
// cudaStream_t or hipStream_t of the current device. A call only enqueues work, so a graph can capture it.
#pragma once

#include "kernels/kernel_set.hpp"

namespace accelbench::kernels {

const KernelSet& gpu_kernels();

}  // namespace accelbench::kernels
