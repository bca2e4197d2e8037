// What the null runtime does with every call: it traces it, charges it to a clock, and fails it on request.
#pragma once

#include <cuda_runtime_api.h>

#include <mutex>
#include <sstream>
#include <string>

namespace null_cuda {

/// Guards all of the runtime's state.
std::unique_lock<std::recursive_mutex> lock();

/// One T that is never destroyed, since LibTorch calls in before and after this library's statics live.
template <typename T>
T& lasting() {
  static T* const only = new T;
  return *only;
}

/// Empty if it is not set.
std::string variable(const char* name);

/// Adds a line to NULL_CUDA_TRACE. False if NULL_CUDA_FAIL says that this call fails.
bool trace_line(const std::string& line);

template <typename... Words>
bool trace(const Words&... words) {
  std::ostringstream line;
  const char* separator = "";
  ((line << separator << words, separator = " "), ...);
  return trace_line(line.str());
}

/// The device's clock. Each piece of work takes 1 ms, and 100 ms if its line holds NULL_CUDA_SLOW.
double device_milliseconds();

/// Sets what cudaGetLastError returns, and returns it.
cudaError_t fail(cudaError_t error);
/// The same for a call that a real library would refuse, which it also reports.
cudaError_t fault(cudaError_t error, const std::string& call, const char* why);

template <typename Handle>
cudaError_t create(Handle* handle) {
  *handle = reinterpret_cast<Handle>(new char);
  return cudaSuccess;
}

}  // namespace null_cuda
