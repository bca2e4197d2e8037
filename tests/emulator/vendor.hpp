// The names of kernels/gpu/vendor.cuh and of the CUDA language, on the emulated machine.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>

#include "kernels/fp8.hpp"
#include "tests/emulator/machine.hpp"

#define __global__
#define __device__
#define __forceinline__ __attribute__((always_inline)) inline
#define __launch_bounds__(threads)
#define __syncthreads() wait_at_barrier(__LINE__)

namespace accelbench::kernels::emulated {

inline const Index& threadIdx = machine.thread;
inline const Index& blockIdx = machine.block;
inline const Index& blockDim = machine.block_size;
inline const Index& gridDim = machine.grid_size;

inline int wave_width() { return machine.wave_width; }
inline int64_t max_blocks() { return machine.schedule.max_blocks; }

inline uint32_t round_to_bf16_pair(float low, float high) {
  return to_bf16(low).bits | uint32_t{to_bf16(high).bits} << 16;
}

/// As an MI300X at 64 lanes, and as an H100 at 32.
inline bool has_fp8_instruction(Fp8Format format) {
  return encoding_of(format).has_negative_zero == (machine.wave_width == 32);
}

inline uint32_t round_to_fp8_pair(float low, float high, Fp8Format format) {
  const Fp8Encoding encoding = encoding_of(format);
  // Vendors differ in what they make of such values.
  if (!(std::abs(low) <= encoding.limit * 1.01F && std::abs(high) <= encoding.limit * 1.01F))
    fault("the fp8 instruction got a NaN, or a value beyond the format's limit");
  return to_fp8(low, encoding) | to_fp8(high, encoding) << 8;
}

template <typename... Params>
const char* enqueue(void (*kernel)(Params...), unsigned blocks, unsigned threads, void* /*stream*/,
                    Params... params) {
  return run_grid(blocks, threads, [&] { kernel(params...); });
}

/// Each block finds it full of NaNs. It is on the heap, where AddressSanitizer guards its ends.
template <typename Storage>
Storage& shared_memory() {
  static_assert(sizeof(Storage) <= 48 * 1024, "CUDA's limit on a block's static shared memory");
  static const auto storage = std::make_unique<Storage>();
  static uint64_t owner = 0;
  if (owner != machine.blocks_started) std::memset(storage.get(), 0xff, sizeof(Storage));
  owner = machine.blocks_started;
  return *storage;
}

template <typename Vector, typename T>
Vector& vector_at(T* address) {
  if (reinterpret_cast<uintptr_t>(address) % alignof(Vector) != 0) fault("a vector access is misaligned");
  return *reinterpret_cast<Vector*>(address);
}

}  // namespace accelbench::kernels::emulated
