// Prints what a launch, and the GPU tests' first allocation, throw when there is no device.
#include <cstdio>
#include <stdexcept>

#include "kernels/gpu/gpu_kernels.hpp"
#include "tests/kernels/backend.hpp"

using namespace accelbench::kernels;

template <typename Action>
static void print_failure(const Action& action) {
  try {
    action();
    std::puts("nothing was thrown");
  } catch (const std::runtime_error& error) {
    std::printf("%s: %s\n", gpu_kernels().name, error.what());
  }
}

int main() {
  print_failure([] { gpu_kernels().fill_weights({.dtype = DType::f32, .count = 64}, {}); });
  print_failure([] { testing::backends().front().allocate(64); });
}
