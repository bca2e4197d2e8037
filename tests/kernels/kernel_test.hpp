// Each file in cases/ holds checks and lists its tests, which then run on every back end: the CPU's, the
// emulated GPU and a real one. A check runs one kernel on one shape, and holds it against the formulas of
// kernel_set.hpp in plain loops. Kernels on a matrix take the shape's `tokens` and `dim`, and those on a flat
// array only its `dim`.
#pragma once

#include <initializer_list>

#include "tests/kernels/test_case.hpp"

namespace accelbench::kernels::testing {

using Shapes = std::vector<RowShape>;

struct Sweep {
  Shapes shapes;
  Check check;
};

struct KernelTest {
  std::string name;
  std::vector<Sweep> sweeps;
};

/// A constant of this type adds its tests to the program.
struct KernelTests {
  KernelTests(std::initializer_list<KernelTest> tests);
};

/// Rows of lengths around a vector, a wave and a block, and then `more`.
Shapes edges_and(int64_t tokens, const Shapes& more);

/// The type of a weight gradient: fp32 always, or that of the activations.
enum class Gradient { f32, as_activations };

inline DType dtype_of(Gradient gradient, const TestCase& test) {
  return gradient == Gradient::f32 ? DType::f32 : test.dtype();
}

}  // namespace accelbench::kernels::testing
