// The sources of kernels/gpu, run on the CPU. Pointers are host pointers, Launch::stream is ignored, and a
// call returns when its work is done. Launches from several threads take turns.
#pragma once

#include <cstdint>

#include "kernels/kernel_set.hpp"

namespace accelbench::kernels {

/// `wave_width` is 32 or 64.
const KernelSet& emulated_gpu_kernels(int wave_width);

/// Choices that a real GPU is free to make. They hold for every later launch.
struct EmulatedSchedule {
  bool backwards = false;                 ///< the order of blocks, of waves, and of lanes
  int64_t max_blocks = int64_t{1} << 21;  ///< a small grid makes each block stride over its work
};

void set_emulated_schedule(const EmulatedSchedule& schedule);

}  // namespace accelbench::kernels
