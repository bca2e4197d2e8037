// Kernels: their names, and whether each launch is legal.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "tests/gpu_host/runtime/calls.hpp"
#include "tests/gpu_host/runtime/memory.hpp"
#include "tests/gpu_host/runtime/signatures.hpp"
#include "tests/gpu_host/runtime/streams.hpp"

namespace null_cuda {
namespace {

struct Kernel {
  const char* name = "unregistered";
  size_t shared_bytes = kSharedBytes;
};

Kernel& kernel_at(const void* address) { return lasting<std::map<const void*, Kernel>>()[address]; }

thread_local cudaLaunchConfig_t pushed;

bool is_host_address(const void* word) {
  constexpr uintptr_t kPage = 4096;
  char* address = nullptr;
  std::memcpy(static_cast<void*>(&address), word, sizeof address);
  unsigned char is_resident = 0;
  return !is_on_device(address) &&
         mincore(address - reinterpret_cast<uintptr_t>(address) % kPage, 1, &is_resident) == 0;
}

const char* flaw_of(const Kernel& kernel, const cudaLaunchConfig_t& launch, void** arguments) {
  const dim3& grid = launch.gridDim;
  const unsigned threads = launch.blockDim.x * launch.blockDim.y * launch.blockDim.z;
  if (std::min({grid.x, grid.y, grid.z, threads}) == 0 || grid.x > kMostBlocksInX ||
      std::max(grid.y, grid.z) > kMostBlocksInYAndZ || launch.blockDim.z > kMostThreadsInZ ||
      threads > kMostThreads)
    return "a grid or block beyond sm_90's limits";
  if (launch.dynamicSmemBytes > kernel.shared_bytes) return "more shared memory than it asked for";
  const Signature* signature = signature_of(kernel.name);
  if (signature == nullptr) {
    const bool is_ours = std::strstr(kernel.name, "accelbench") != nullptr;
    return is_ours && !variable("NULL_CUDA_PTX").empty() ? "it is not in NULL_CUDA_PTX" : nullptr;
  }
  if (threads > signature->most_threads) return "more threads than its launch bounds";
  for (const auto& [parameter, offset] : signature->words) {
    if (is_host_address(static_cast<const char*>(arguments[parameter]) + offset))
      return "an argument is an address on the host";
  }
  return nullptr;
}

}  // namespace

extern "C" {

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* address, void** arguments) {
  const auto guard = lock();
  const Kernel& kernel = kernel_at(address);
  const dim3& grid = launch->gridDim;
  if (!trace("launch", kernel.name, "grid", grid.x, grid.y, grid.z))
    return fail(cudaErrorNoKernelImageForDevice);
  if (const char* flaw = flaw_of(kernel, *launch, arguments))
    return fault(cudaErrorInvalidConfiguration, kernel.name, flaw);
  return enqueue(kernel.name, launch->stream);
}

cudaError_t cudaLaunchKernel(const void* address, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchConfig_t launch{grid, block, shared_bytes, stream};
  return cudaLaunchKernelExC(&launch, address, arguments);
}

cudaError_t __cudaLaunchKernel(const void* address, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(address, grid, block, arguments, shared_bytes, stream);
}

void __cudaRegisterFunction(void** /*binary*/, const char* address, char* /*function*/, const char* name) {
  const auto guard = lock();
  kernel_at(address).name = name;
}

cudaError_t __cudaGetKernel(const void** handle, const void* address) {
  *handle = address;
  return cudaSuccess;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared_bytes = pushed.dynamicSmemBytes;
  *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* address, cudaFuncAttribute attribute, int value) {
  const auto guard = lock();
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (static_cast<size_t>(value) > kOptInSharedBytes)
    return fault(cudaErrorInvalidValue, "cudaFuncSetAttribute", "too much shared memory");
  kernel_at(address).shared_bytes = std::max<size_t>(value, kSharedBytes);
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*address*/) {
  *attributes = {.maxThreadsPerBlock = kMostThreads, .numRegs = 32, .ptxVersion = 90, .binaryVersion = 90};
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* /*address*/,
                                                                   int /*threads*/, size_t /*shared_bytes*/,
                                                                   unsigned /*flags*/) {
  *blocks = 2;
  return cudaSuccess;
}
}

}  // namespace null_cuda
