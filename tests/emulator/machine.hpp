// The emulated GPU. Blocks run one after another, and each thread is a fibre. A wave runs all the way to its
// next barrier before another wave takes a step, which is the order in which a missing barrier shows.
// Shared memory starts as NaNs, and a divergent shuffle or a misaligned vector fails the launch. It does not
// model vendor.cuh, a GPU's exp, fused multiply-adds or caches.
#pragma once

#include <cstdint>
#include <functional>

#include "tests/emulator/emulated_kernels.hpp"

namespace accelbench::kernels::emulated {

struct Index {
  unsigned x;
};

/// What the running thread sees.
struct Machine {
  int wave_width = 32;
  EmulatedSchedule schedule;
  Index thread{};
  Index block{};
  Index block_size{};
  Index grid_size{};
  uint64_t blocks_started = 0;
};

inline Machine machine;

/// Runs `kernel` on every thread. Returns null, or the rule that the launch broke.
const char* run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

// For the running thread.

/// Every thread of the block must come to the barrier on the same `line`.
void wait_at_barrier(int line);
/// Every lane of the wave must take part.
float shuffle_xor(float value, int lanes);
/// Ends the launch.
void fault(const char* rule);

}  // namespace accelbench::kernels::emulated
