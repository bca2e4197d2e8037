// For the tests of the kernels that only a CPU has. A GPU takes them from its vendor's libraries.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"
#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {

inline const CpuKernelSet& cpu_kernels(const TestCase& test) {
  return static_cast<const CpuKernelSet&>(test.kernels());
}

}  // namespace accelbench::kernels::testing
