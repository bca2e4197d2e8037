// The entry points of libamdhip64 that describe a device: an MI300X with no name, as some ROCm 7.0 images
// show it.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr size_t kTotalBytes = size_t{196592} << 20;

hipError_t give(int* out, int value) {
  *out = value;
  return hipSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

hipError_t hipGetDeviceCount(int* count) {
  for (const char* name : {"HSA_NO_SCRATCH_RECLAIM", "GPU_MAX_HW_QUEUES"}) {
    const char* value = std::getenv(name);
    std::fprintf(stderr, "%s=%s ", name, value == nullptr ? "" : value);
  }
  return give(count, 1);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  *properties = {.totalGlobalMem = kTotalBytes, .multiProcessorCount = 304};
  std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "gfx942:sramecc+:xnack-");
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* text, int size, int) {
  std::snprintf(text, size, "ffff:ff:00.0");
  return hipSuccess;
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kTotalBytes;
  return hipSuccess;
}

hipError_t hipDriverGetVersion(int* version) { return give(version, HIP_VERSION); }
hipError_t hipRuntimeGetVersion(int* version) { return give(version, HIP_VERSION); }
hipError_t hipSetDevice(int) { return hipSuccess; }
const char* hipGetErrorString(hipError_t) { return "the mock has no errors"; }
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
