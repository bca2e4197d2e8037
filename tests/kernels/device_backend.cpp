// The real GPU. Without one the first allocation throws, so every case fails.
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define RUNTIME(name) hip##name
#else
#include <cuda_runtime_api.h>
#define RUNTIME(name) cuda##name
#endif

#include <stdexcept>

#include "kernels/gpu/gpu_kernels.hpp"
#include "tests/kernels/backend.hpp"

namespace accelbench::kernels::testing {
namespace {

void check(RUNTIME(Error_t) status) {
  if (status == RUNTIME(Success)) return;
  throw std::runtime_error(std::string("the GPU runtime failed: ") + RUNTIME(GetErrorString)(status));
}

/// It does not wait for the default stream, so a kernel that went there would race with the copies.
RUNTIME(Stream_t) own_stream() {
  static RUNTIME(Stream_t) stream = nullptr;
  if (stream == nullptr) check(RUNTIME(StreamCreateWithFlags)(&stream, RUNTIME(StreamNonBlocking)));
  return stream;
}

void* allocate(size_t bytes) {
  void* memory = nullptr;
  check(RUNTIME(Malloc)(&memory, bytes));
  return memory;
}

void copy(void* to, const void* from, size_t bytes) {
  check(RUNTIME(MemcpyAsync)(to, from, bytes, RUNTIME(MemcpyDefault), own_stream()));
  check(RUNTIME(StreamSynchronize)(own_stream()));
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> list{{
      .name = gpu_kernels().name,
      .kernels = &gpu_kernels(),
      .allocate = allocate,
      .release = [](void* memory, size_t) { static_cast<void>(RUNTIME(Free)(memory)); },
      .copy = copy,
      .stream = []() -> void* { return own_stream(); },
  }};
  return list;
}

}  // namespace accelbench::kernels::testing
