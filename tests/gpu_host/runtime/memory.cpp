#include "tests/gpu_host/runtime/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/gpu_host/runtime/calls.hpp"
#include "tests/gpu_host/runtime/device.hpp"
#include "tests/gpu_host/runtime/streams.hpp"

namespace null_cuda {
namespace {

using Ranges = std::map<const char*, size_t>;

struct Memory {
  Ranges device;
  Ranges pinned;
  size_t free_bytes = kTotalBytes - kContextBytes;
};

bool lies_in(const Ranges& ranges, const void* pointer, size_t bytes) {
  const auto guard = lock();
  const auto* first = static_cast<const char*>(pointer);
  const auto after = ranges.upper_bound(first);
  return after != ranges.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

/// A few bytes read back as ones, in the type that their size suggests, which passes the program's
/// self-checks. Anything larger reads as zeros.
void invent(void* to, size_t bytes) {
  constexpr size_t kStepTotals = 7;  // the last of them would ask for a stop
  std::memset(to, 0, bytes);
  if (bytes == sizeof(bool)) *static_cast<bool*>(to) = true;
  if (bytes == sizeof(float)) *static_cast<float*>(to) = 1;
  if (bytes % sizeof(double) != 0 || bytes > 256) return;
  const size_t count = bytes / sizeof(double);
  std::fill_n(static_cast<double*>(to), count == kStepTotals ? count - 1 : count, 1.0);
}

}  // namespace

bool is_on_device(const void* pointer, size_t bytes) {
  return lies_in(lasting<Memory>().device, pointer, bytes);
}
bool is_pinned(const void* pointer, size_t bytes) {
  return lies_in(lasting<Memory>().pinned, pointer, bytes);
}

extern "C" {

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto guard = lock();
  *total = kTotalBytes;
  *free = lasting<Memory>().free_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  const auto guard = lock();
  auto& memory = lasting<Memory>();
  if (!trace("malloc", bytes) || bytes > memory.free_bytes) return fail(cudaErrorMemoryAllocation);
  if (const cudaError_t error = outside_capture("cudaMalloc", Unless::relaxed)) return error;
  *pointer = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  memory.device[static_cast<char*>(*pointer)] = bytes;
  memory.free_bytes -= bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const auto guard = lock();
  auto& memory = lasting<Memory>();
  const auto found = memory.device.extract(static_cast<char*>(pointer));
  if (!found) return cudaSuccess;
  trace("free", found.mapped());
  munmap(pointer, found.mapped());
  memory.free_bytes += found.mapped();
  return outside_capture("cudaFree", Unless::relaxed);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  const auto guard = lock();
  trace("pin", bytes);
  *pointer = std::calloc(1, bytes);
  lasting<Memory>().pinned[static_cast<char*>(*pointer)] = bytes;
  return outside_capture("cudaHostAlloc", Unless::relaxed);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {.type = is_on_device(pointer) ? cudaMemoryTypeDevice
                         : is_pinned(pointer)  ? cudaMemoryTypeHost
                                               : cudaMemoryTypeUnregistered};
  return cudaGetDevice(&attributes->device);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  const bool writes = is_on_device(to, bytes);
  const bool reads = is_on_device(from, bytes);
  if (kind != cudaMemcpyDefault && kind != (reads ? 2 : 0) + (writes ? 1 : 0))
    return fault(cudaErrorInvalidValue, "cudaMemcpy", "the pointers do not match the direction");
  if (reads && writes) {
    trace("copy", bytes);
    return enqueue("cudaMemcpy", stream);
  }
  const bool is_pageable = !is_pinned(writes ? from : to, bytes);
  trace(std::string(is_pageable ? "pageable-" : "") + (writes ? "upload" : "download"), bytes);
  if (is_pageable && outside_capture("a copy of pageable memory") != cudaSuccess)
    return cudaPeekAtLastError();
  if (reads) invent(to, bytes);
  if (!reads && !writes) std::memcpy(to, from, bytes);
  return enqueue("cudaMemcpy", stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  trace("wait copy");
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemsetAsync(void* to, int /*value*/, size_t bytes, cudaStream_t stream) {
  trace("memset", bytes);
  if (bytes > 0 && !is_on_device(to, bytes))
    return fault(cudaErrorInvalidValue, "cudaMemsetAsync", "the memory is not on the device");
  return enqueue("cudaMemsetAsync", stream);
}
}

}  // namespace null_cuda
