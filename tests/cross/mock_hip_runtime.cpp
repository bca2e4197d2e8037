// The entry points of libamdhip64 that the kernels and their tests use, on a machine with no device. A launch
// fails for that reason if the compiler's start-up code registered the kernel, and for another if not.
#include <hip/hip_runtime_api.h>

#include <set>

namespace {

std::set<const void*>& registered_kernels() {
  static std::set<const void*> kernels;
  return kernels;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __hipRegisterFatBinary(void* binary) { return binary; }
void __hipUnregisterFatBinary(void*) {}
void __hipRegisterFunction(void*, const void* kernel) { registered_kernels().insert(kernel); }
hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) { return hipSuccess; }

hipError_t hipLaunchKernel(const void* kernel, dim3, dim3, void**, size_t, hipStream_t) {
  return registered_kernels().contains(kernel) ? hipErrorNoDevice : hipErrorInvalidDeviceFunction;
}

hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipMalloc(void**, size_t) { return hipErrorNoDevice; }
hipError_t hipFree(void*) { return hipErrorNoDevice; }
hipError_t hipMemcpyAsync(void*, const void*, size_t, hipMemcpyKind, hipStream_t) { return hipErrorNoDevice; }
hipError_t hipStreamCreateWithFlags(hipStream_t*, unsigned) { return hipErrorNoDevice; }
hipError_t hipStreamSynchronize(hipStream_t) { return hipErrorNoDevice; }

const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorNoDevice ? "the mock has no device" : "the kernel is not registered";
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
