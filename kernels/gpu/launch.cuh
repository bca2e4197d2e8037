// The host side of a kernel: choosing its instance and its grid, and launching it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/element_types.hpp"
#include "kernels/gpu/operations.hpp"
#include "kernels/gpu/vendor.cuh"

namespace accelbench::kernels::ACCELBENCH_GPU {

/// Every block size is a multiple of this, so a wave is full at either width.
inline constexpr int kMinThreads = 64;
inline constexpr int kMaxThreads = 1024;

constexpr int64_t ceil_div(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

/// The least power of two that reaches `wanted`, kept between two other powers of two.
constexpr int power_of_two_for(int64_t wanted, int least, int most) {
  int size = least;
  while (size < wanted && size < most) size *= 2;
  return size;
}

template <typename... Pointees>
bool aligned_16(const Pointees*... pointers) {
  return ((reinterpret_cast<uintptr_t>(pointers) % 16 == 0) && ...);
}

/// Whether every row of every operand starts and ends on a 16-byte boundary.
template <typename T, typename... Operands>
bool rows_aligned_16(int64_t width, Operands... operands) {
  const auto whole = [](int64_t elements) { return elements * sizeof(T) % 16 == 0; };
  return whole(width) && ((aligned_16(operands.data) && whole(operands.stride)) && ...);
}

/// Launches `kernel`, which must stride over its work: the grid may be smaller than `blocks`. Returns the
/// grid's size. No blocks means no launch.
template <typename... Params>
int launch(const char* name, void (*kernel)(Params...), int64_t blocks, int threads, Launch where,
           std::type_identity_t<Params>... params) {
  const auto grid = static_cast<int>(std::min(blocks, max_blocks()));
  if (grid == 0) return 0;
  if (const char* error = enqueue<Params...>(kernel, grid, threads, where.stream, params...)) {
    throw std::runtime_error(std::string("the GPU kernel ") + name + " failed to launch: " + error);
  }
  return grid;
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU
