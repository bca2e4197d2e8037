#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

Bounded sigmoid(Bounded x) { return 1 / (1 + exp(-x)); }

Check check_rope(bool inverse, bool in_place) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t half = shape.dim / 2;
    const int64_t seq_len = shape.tokens / 2 + 1;
    const Values angles = test.uniform(-4, 4);
    Operand& x = test.input("x", test.strided(shape), test.uniform(-3, 3));
    const Matrix table{DType::f32, seq_len, half};
    const Operand& cos = test.input("cos", table, [&](int64_t i) { return std::cos(angles(i)); });
    const Operand& sin = test.input("sin", table, [&](int64_t i) { return std::sin(angles(i)); });
    Operand& y = in_place ? x : test.output("y", test.strided(shape));
    const Rope op{test.dtype(),      shape,  x.rows(), y.rows(), seq_len, cos.data<float>(),
                  sin.data<float>(), inverse};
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
    }
  };
}

/// Gates lie within plus and minus `reach`.
Check check_swiglu_forward(double reach) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    const Operand& gate_up =
        test.input("gate_up", test.dense(shape.tokens, 2 * width), test.uniform(-reach, reach));
    Operand& y = test.output("y", test.dense(shape.tokens, width));
    const SwigluForward op{test.dtype(), shape.tokens, width, gate_up.data(), y.data()};
    test.run([&](Launch where) { test.kernels().swiglu_forward(op, where); });

    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t gate = i + i / width * width;
      y.expect(i, gate_up[gate] * sigmoid(gate_up[gate]) * gate_up[gate + width]);
    }
  };
}

Check check_swiglu_backward(double reach) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    Operand& gate_up =
        test.input("gate_up", test.dense(shape.tokens, 2 * width), test.uniform(-reach, reach));
    const Operand& dy = test.input("dy", test.dense(shape.tokens, width), test.uniform(-1, 1));
    const SwigluBackward op{test.dtype(), shape.tokens, width, dy.data(), gate_up.data()};
    test.run([&](Launch where) { test.kernels().swiglu_backward(op, where); });

    for (int64_t i = 0; i < dy.size(); ++i) {
      const int64_t gate = i + i / width * width;
      const int64_t up = gate + width;
      const Bounded open = sigmoid(gate_up[gate]);
      gate_up.expect(gate, dy[i] * gate_up[up] * (open + gate_up[gate] * open * (1 - open)));
      gate_up.expect(up, dy[i] * gate_up[gate] * open);
    }
  };
}

const Shapes kRopeShapes = {{5, 2, 64},   {5, 3, 2},     {5, 3, 30},   {5, 3, 32},  {5, 3, 34},
                            {5, 3, 62},   {5, 3, 66},    {5, 3, 80},   {5, 1, 126}, {5, 1, 130},
                            {9, 72, 128}, {300, 2, 256}, {2, 1, 4112}, {0, 2, 64}};
const Shapes kGateShapes = edges_and(5, {{2, 1, 11008}, {2, 1, 28672}, {700, 1, 72}, {0, 1, 64}});

const KernelTests kTests{

    {"Rope", {{kRopeShapes, check_rope(false, true)}}},
    {"RopeInverse", {{kRopeShapes, check_rope(true, true)}, {kRopeShapes, check_rope(true, false)}}},
    {"SwigluForward", {{kGateShapes, check_swiglu_forward(6)}}},
    {"SwigluBackward", {{kGateShapes, check_swiglu_backward(6)}}},
    {"SwigluSaturates",
     {{{{9, 1, 256}}, check_swiglu_forward(200)}, {{{9, 1, 256}}, check_swiglu_backward(200)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
