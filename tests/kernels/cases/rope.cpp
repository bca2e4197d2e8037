#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

Check check_rope(bool inverse, bool in_place, int64_t unrotated = 0) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t half = (shape.dim - unrotated) / 2;
    const int64_t seq_len = shape.tokens / 2 + 1;
    const Values angles = test.uniform(-4, 4);
    Operand& x = test.input("x", test.strided(shape), test.uniform(-3, 3));
    const Matrix table{DType::f32, seq_len, half};
    const Operand& cos = test.input("cos", table, [&](int64_t i) { return std::cos(angles(i)); });
    const Operand& sin = test.input("sin", table, [&](int64_t i) { return std::sin(angles(i)); });
    Operand& y = in_place ? x : test.output("y", test.strided(shape));
    const Rope op{test.dtype(),      shape,   x.rows(), y.rows(), seq_len, cos.data<float>(),
                  sin.data<float>(), inverse, unrotated};
    test.run([&](Launch where) { test.kernels().rope(op, where); });

    for (int64_t row = 0; row < shape.tokens * shape.heads; ++row) {
      for (int64_t i = 0; i < half; ++i) {
        const int64_t angle = row / shape.heads % seq_len * half + i;
        const int64_t a = row * shape.dim + i;
        const int64_t b = a + half;
        const Bounded sine = inverse ? -sin[angle] : sin[angle];
        y.expect(a, x[a] * cos[angle] - x[b] * sine);
        y.expect(b, x[b] * cos[angle] + x[a] * sine);
      }
      for (int64_t at = row * shape.dim + 2 * half; at < (row + 1) * shape.dim; ++at)
        y.expect_exactly(at, x[at].value);
    }
  };
}

const Shapes kRopeShapes = {{5, 2, 64},   {5, 3, 2},     {5, 3, 30},   {5, 3, 32},  {5, 3, 34},
                            {5, 3, 62},   {5, 3, 66},    {5, 3, 80},   {5, 1, 126}, {5, 1, 130},
                            {9, 72, 128}, {300, 2, 256}, {2, 1, 4112}, {0, 2, 64}};
const Shapes kPartialShapes = {{5, 2, 64}, {5, 3, 34}, {5, 3, 96}, {40, 3, 128}, {0, 2, 64}};

const KernelTests kTests{

    {"Rope", {{kRopeShapes, check_rope(false, true)}}},
    {"RopeInverse", {{kRopeShapes, check_rope(true, true)}, {kRopeShapes, check_rope(true, false)}}},
    {"RopeOfPartOfAHead",
     {{kPartialShapes, check_rope(false, true, 32)},
      {kPartialShapes, check_rope(true, false, 32)},
      {{{5, 3, 34}, {5, 3, 64}}, check_rope(false, false, 2)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
