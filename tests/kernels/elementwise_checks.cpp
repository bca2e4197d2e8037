#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {
namespace {

Estimate sigmoid(Estimate x) { return 1 / (1 + exp(-x)); }

}  // namespace

Check check_rope(bool inverse, bool in_place) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t half = shape.width / 2;
    const int64_t seq_len = shape.tokens / 2 + 1;
    const Values angles = trial.uniform(-4, 4);
    Operand& x = trial.input("x", trial.strided(shape), trial.uniform(-3, 3));
    const Matrix table{DType::f32, seq_len, half};
    const Operand& cos = trial.input("cos", table, [&](int64_t i) { return std::cos(angles(i)); });
    const Operand& sin = trial.input("sin", table, [&](int64_t i) { return std::sin(angles(i)); });
    Operand& y = in_place ? x : trial.output("y", trial.strided(shape));
    const Rope op{trial.dtype(),     shape,  x.rows(), y.rows(), seq_len, cos.data<float>(),
                  sin.data<float>(), inverse};
    trial.run([&](Launch where) { trial.kernels().rope(op, where); });

    for (int64_t row = 0; row < shape.tokens * shape.heads; ++row) {
      for (int64_t i = 0; i < half; ++i) {
        const int64_t angle = row / shape.heads % seq_len * half + i;
        const int64_t a = row * shape.width + i;
        const int64_t b = a + half;
        const Estimate sine = inverse ? -sin[angle] : sin[angle];
        y.expect(a, x[a] * cos[angle] - x[b] * sine);
        y.expect(b, x[b] * cos[angle] + x[a] * sine);
      }
    }
  };
}

Check check_swiglu_forward(double reach) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t width = shape.width;
    const Operand& gate_up =
        trial.input("gate_up", trial.dense(shape.tokens, 2 * width), trial.uniform(-reach, reach));
    Operand& y = trial.output("y", trial.dense(shape.tokens, width));
    const SwigluForward op{trial.dtype(), shape.tokens, width, gate_up.data(), y.data()};
    trial.run([&](Launch where) { trial.kernels().swiglu_forward(op, where); });

    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t gate = i + i / width * width;
      y.expect(i, gate_up[gate] * sigmoid(gate_up[gate]) * gate_up[gate + width]);
    }
  };
}

Check check_swiglu_backward(double reach) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t width = shape.width;
    Operand& gate_up =
        trial.input("gate_up", trial.dense(shape.tokens, 2 * width), trial.uniform(-reach, reach));
    const Operand& dy = trial.input("dy", trial.dense(shape.tokens, width), trial.uniform(-1, 1));
    const SwigluBackward op{trial.dtype(), shape.tokens, width, dy.data(), gate_up.data()};
    trial.run([&](Launch where) { trial.kernels().swiglu_backward(op, where); });

    for (int64_t i = 0; i < dy.size(); ++i) {
      const int64_t gate = i + i / width * width;
      const int64_t up = gate + width;
      const Estimate open = sigmoid(gate_up[gate]);
      gate_up.expect(gate, dy[i] * gate_up[up] * (open + gate_up[gate] * open * (1 - open)));
      gate_up.expect(up, dy[i] * gate_up[gate] * open);
    }
  };
}

}  // namespace accelbench::kernels::testing
