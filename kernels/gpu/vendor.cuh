// All that differs between CUDA and HIP. An emulator supplies the same names in a header of its own.
#pragma once

#ifdef ACCELBENCH_GPU_EMULATION_HEADER
#include ACCELBENCH_GPU_EMULATION_HEADER
#else

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#endif

#include <cstdint>

#include "kernels/fp8.hpp"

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

/// Whether the device has an instruction that rounds to `format`.
__device__ constexpr bool has_fp8_instruction([[maybe_unused]] Fp8Format format) {
#if defined(__gfx942__)
  return format == Fp8Format::e4m3_fnuz || format == Fp8Format::e5m2_fnuz;
#elif defined(__gfx950__)
  return format == Fp8Format::e4m3 || format == Fp8Format::e5m2;
#else
  return false;
#endif
}

/// With that instruction: two codes in the low 16 bits, of values that round to at most the format's limit.
__device__ __forceinline__ uint32_t round_to_fp8_pair([[maybe_unused]] float low, [[maybe_unused]] float high,
                                                      [[maybe_unused]] Fp8Format format) {
#if defined(__gfx942__) || defined(__gfx950__)
  // It does not saturate, and scaling may leave the largest value a last bit over the limit.
  const Fp8Encoding encoding = encoding_of(format);
  low = __builtin_amdgcn_fmed3f(low, -encoding.limit, encoding.limit);
  high = __builtin_amdgcn_fmed3f(high, -encoding.limit, encoding.limit);
  return encoding.mantissa_bits == 3 ? __builtin_amdgcn_cvt_pk_fp8_f32(low, high, 0, false)
                                     : __builtin_amdgcn_cvt_pk_bf8_f32(low, high, 0, false);
#else
  return 0;
#endif
}

/// Returns null, or why the launch failed.
inline const char* start_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                                void* stream) {
  const hipError_t status =
      hipLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, static_cast<hipStream_t>(stream));
  if (status == hipSuccess) return nullptr;
  static_cast<void>(hipGetLastError());  // or LibTorch would blame its own next launch
  return hipGetErrorString(status);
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

__device__ constexpr bool has_fp8_instruction([[maybe_unused]] Fp8Format format) {
#if __CUDA_ARCH__ >= 890
  return format == Fp8Format::e4m3 || format == Fp8Format::e5m2;
#else
  return false;
#endif
}

__device__ __forceinline__ uint32_t round_to_fp8_pair(float low, float high, Fp8Format format) {
  return format == Fp8Format::e4m3 ? __nv_cvt_float2_to_fp8x2({low, high}, __NV_SATFINITE, __NV_E4M3)
                                   : __nv_cvt_float2_to_fp8x2({low, high}, __NV_SATFINITE, __NV_E5M2);
}

/// Returns null, or why the launch failed.
inline const char* start_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                                void* stream) {
  const cudaError_t status =
      cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, static_cast<cudaStream_t>(stream));
  if (status == cudaSuccess) return nullptr;
  static_cast<void>(cudaGetLastError());  // or LibTorch would blame its own next launch
  return cudaGetErrorString(status);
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
