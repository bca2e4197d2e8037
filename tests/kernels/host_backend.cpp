#include <sys/mman.h>

#include <cstring>
#include <new>

#include "tests/kernels/backend.hpp"

namespace accelbench::kernels::testing {
namespace {

void* map_pages(size_t bytes) {
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

}  // namespace

Backend host_backend(const std::string& name, const KernelSet* kernels) {
  return {.name = name,
          .kernels = kernels,
          .allocate = map_pages,
          .release = [](void* memory, size_t bytes) { munmap(memory, bytes); },
          .copy = [](void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }};
}

}  // namespace accelbench::kernels::testing
