// All that differs between CUDA and HIP. An emulator supplies the same names in a header of its own.
#pragma once

#ifdef ACCELBENCH_GPU_EMULATION_HEADER
#include ACCELBENCH_GPU_EMULATION_HEADER
#else

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#endif

#include <cstdint>

#include "kernels/element.hpp"

namespace accelbench::kernels::ACCELBENCH_GPU {

#ifdef __HIP__

// Not warpSize, which stopped being a constant in ROCm 7. Host code never asks.
__device__ constexpr int wave_width() {
#ifdef __GFX9__
  return 64;
#else
  return 32;
#endif
}

__device__ __forceinline__ float shuffle_xor(float value, int lanes) {
  return __shfl_xor(value, lanes, wave_width());
}

__device__ __forceinline__ uint32_t round_to_bf16_pair(float low, float high) {
  return to_bf16(low).bits | uint32_t{to_bf16(high).bits} << 16;
}

/// Returns null, or why the launch failed.
inline const char* start_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                                void* stream) {
  const hipError_t status =
      hipLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, static_cast<hipStream_t>(stream));
  return status == hipSuccess ? nullptr : hipGetErrorString(status);
}

#else

__device__ constexpr int wave_width() { return 32; }

__device__ __forceinline__ float shuffle_xor(float value, int lanes) {
  return __shfl_xor_sync(0xffffffffU, value, lanes);
}

// One instruction in place of a dozen. It rounds as to_bf16 does, but for the bits of a NaN.
__device__ __forceinline__ uint32_t round_to_bf16_pair(float low, float high) {
  const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
  return pair.x | uint32_t{pair.y} << 16;
}

/// Returns null, or why the launch failed.
inline const char* start_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                                void* stream) {
  const cudaError_t status =
      cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, static_cast<cudaStream_t>(stream));
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

#endif

template <typename... Params>
const char* enqueue(void (*kernel)(Params...), unsigned blocks, unsigned threads, void* stream,
                    Params... params) {
  void* arguments[] = {&params...};
  return start_kernel(reinterpret_cast<const void*>(kernel), blocks, threads, arguments, stream);
}

/// HIP needs blocks x threads below 2^32, and a block has at most 2^10 threads.
constexpr int64_t max_blocks() { return int64_t{1} << 21; }

/// The block's one instance of Storage, uninitialised.
template <typename Storage>
__device__ __forceinline__ Storage& shared_memory() {
  __shared__ Storage storage;
  return storage;
}

/// The Vector at `address`, which must have its alignment.
template <typename Vector, typename T>
__device__ __forceinline__ Vector& vector_at(T* address) {
  return *reinterpret_cast<Vector*>(address);
}

}  // namespace accelbench::kernels::ACCELBENCH_GPU

#endif
