// What the runtime and the driver say of their devices, of which there are NULL_CUDA_DEVICES.
#include "tests/gpu_host/runtime/device.hpp"

#include <cstdio>

#include "tests/gpu_host/runtime/calls.hpp"

namespace null_cuda {
namespace {

thread_local int current_device = 0;

cudaDeviceProp h100() {
  cudaDeviceProp device{.name = "NVIDIA H100 80GB HBM3"};
  device.major = 9;
  device.totalGlobalMem = kTotalBytes;
  device.multiProcessorCount = 132;
  device.warpSize = 32;
  device.maxThreadsPerBlock = device.maxThreadsDim[0] = device.maxThreadsDim[1] = kMostThreads;
  device.maxThreadsDim[2] = kMostThreadsInZ;
  device.maxThreadsPerMultiProcessor = 2048;
  device.sharedMemPerBlock = kSharedBytes;
  device.sharedMemPerBlockOptin = kOptInSharedBytes;
  device.sharedMemPerMultiprocessor = 233472;
  device.maxGridSize[0] = kMostBlocksInX;
  device.maxGridSize[1] = device.maxGridSize[2] = kMostBlocksInYAndZ;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.l2CacheSize = 50 << 20;
  device.maxBlocksPerMultiProcessor = 32;
  return device;
}

size_t attribute_of(const cudaDeviceProp& device, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      return device.multiProcessorCount;
    case cudaDevAttrComputeCapabilityMajor:
      return device.major;
    case cudaDevAttrComputeCapabilityMinor:
      return device.minor;
    case cudaDevAttrWarpSize:
      return device.warpSize;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return device.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return device.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return device.sharedMemPerMultiprocessor;
    case cudaDevAttrMaxGridDimX:
      return kMostBlocksInX;
    default:
      return kMostBlocksInYAndZ;
  }
}

cudaError_t give(int* out, int value) {
  *out = value;
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  const std::string devices = variable("NULL_CUDA_DEVICES");
  return give(count, devices.empty() ? 1 : std::stoi(devices));
}
cudaError_t cudaGetDevice(int* index) { return give(index, current_device); }
cudaError_t cudaSetDevice(int index) { return give(&current_device, index); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int index) {
  std::snprintf(text, size, "0000:%02x:00.0", 0xe0 + index);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return give(greatest, -5);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*index*/) {
  *properties = h100();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*index*/) {
  return give(value, static_cast<int>(attribute_of(h100(), attribute)));
}

int cuInit(unsigned /*flags*/) { return 0; }
int cuDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
int cuCtxGetCurrent(void** context) {
  *context = &current_device;
  return 0;
}
int cuDevicePrimaryCtxGetState(int /*device*/, unsigned* flags, int* is_active) {
  *flags = 0;
  return give(is_active, 1);
}
}

}  // namespace null_cuda
