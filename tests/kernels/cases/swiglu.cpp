#include <complex>
#include <numbers>

#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

Bounded sigmoid(Bounded x) { return 1 / (1 + exp(-x)); }

/// The activation is x * open.
struct Gate {
  Bounded open;
  Bounded slope;
};

Gate gate_of(Activation activation, Bounded x) {
  if (activation == Activation::silu) return {sigmoid(x), sigmoid(x) + x * sigmoid(x) * (1 - sigmoid(x))};
  if (std::abs(x.value) > 20) return x.value > 0 ? Gate{1, 1} : Gate{0, 0};
  const double scale = std::sqrt(8 / std::numbers::pi);
  const Bounded open = sigmoid(scale * (x + 0.044715 * x * x * x));
  const Bounded slope = open + x * open * (1 - open) * scale * (1 + 3 * 0.044715 * x * x);
  // That formula gives only the bound. The value is a difference with an imaginary step.
  const std::complex<double> z(x.value, 1e-20);
  const std::complex<double> gelu = z / (1.0 + std::exp(-scale * (z + 0.044715 * z * z * z)));
  return {open, {gelu.imag() / z.imag(), slope.error}};
}

struct Options {
  Activation activation = Activation::silu;
  bool weighted = false;
  double reach = 6;         ///< gates lie within plus and minus this
  bool huge_gates = false;  ///< or else, of every size that fp32 has
};

Operand& gates_and_ups(TestCase& test, const RowShape& shape, const Options& options) {
  const Values usual = test.uniform(-options.reach, options.reach);
  return test.input("gate_up", test.dense(shape.tokens, 2 * shape.dim), [&](int64_t i) {
    if (!options.huge_gates) return usual(i);
    if (i / shape.dim % 2 == 1) return usual(i) / options.reach / 1024;
    return std::copysign(std::ldexp(1.5, static_cast<int>(i % 128)), usual(i));
  });
}

const Operand* row_weights(TestCase& test, const RowShape& shape, const Options& options) {
  return options.weighted ? &test.input("row_weights", {DType::f32, shape.tokens, 1}, test.uniform(-1, 1))
                          : nullptr;
}

Bounded times(Bounded value, const Operand* weights, int64_t row) {
  return weights == nullptr ? value : value * (*weights)[row];
}
float* data_of(const Operand* operand) { return operand == nullptr ? nullptr : operand->data<float>(); }

Check check_forward(const Options& options) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    const Operand& gate_up = gates_and_ups(test, shape, options);
    const Operand* weights = row_weights(test, shape, options);
    Operand& y = test.output("y", test.dense(shape.tokens, width));
    const SwigluForward op{test.dtype(), shape.tokens,       width,           gate_up.data(),
                           y.data(),     options.activation, data_of(weights)};
    test.run([&](Launch where) { test.kernels().swiglu_forward(op, where); });

    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t gate = i + i / width * width;
      const Bounded open = gate_of(options.activation, gate_up[gate]).open;
      y.expect(i, times(gate_up[gate] * open * gate_up[gate + width], weights, i / width));
    }
  };
}

Check check_backward(const Options& options) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    Operand& gate_up = gates_and_ups(test, shape, options);
    const Operand& dy = test.input("dy", test.dense(shape.tokens, width), test.uniform(-1, 1));
    const Operand* weights = row_weights(test, shape, options);
    Operand* grads =
        options.weighted ? &test.output("row_weight_grads", {DType::f32, shape.tokens, 1}) : nullptr;
    const SwigluBackward op{test.dtype(),       shape.tokens,     width,         dy.data(), gate_up.data(),
                            options.activation, data_of(weights), data_of(grads)};
    test.run([&](Launch where) { test.kernels().swiglu_backward(op, where); });

    for (int64_t row = 0; row < shape.tokens; ++row) {
      Sum weight_grad;
      for (int64_t i = row * width; i < (row + 1) * width; ++i) {
        const int64_t gate = i + row * width;
        const int64_t up = gate + width;
        const auto [open, slope] = gate_of(options.activation, gate_up[gate]);
        gate_up.expect(gate, times(dy[i] * gate_up[up] * slope, weights, row));
        gate_up.expect(up, times(dy[i] * gate_up[gate] * open, weights, row));
        weight_grad += dy[i] * gate_up[gate] * open * gate_up[up];
      }
      if (grads != nullptr) grads->expect(row, weight_grad.total());
    }
  };
}

std::vector<Sweep> both_passes(const Shapes& shapes, const Options& options) {
  return {{shapes, check_forward(options)}, {shapes, check_backward(options)}};
}

const Shapes kShapes = edges_and(5, {{2, 1, 11008}, {2, 1, 28672}, {700, 1, 72}, {0, 1, 64}});
const Shapes kFewShapes = {{5, 1, 64}, {5, 1, 33}, {3, 1, 1030}};

const KernelTests kTests{
    {"SwigluForward", {{kShapes, check_forward({})}}},
    {"SwigluBackward", {{kShapes, check_backward({})}}},
    {"SwigluSaturates", both_passes({{9, 1, 256}}, {.reach = 200})},
    {"SwigluWeighsRows",
     both_passes(edges_and(5, {{2, 1, 14336}, {100, 1, 72}, {0, 1, 64}}), {.weighted = true})},
    {"Geglu", both_passes(kFewShapes, {.activation = Activation::gelu_tanh})},
    {"GegluWeighsRows",
     both_passes(kFewShapes, {.activation = Activation::gelu_tanh, .weighted = true, .reach = 24})},
    {"GegluOfHugeGates",
     both_passes({{5, 1, 128}}, {.activation = Activation::gelu_tanh, .weighted = true, .huge_gates = true})},
};

}  // namespace
}  // namespace accelbench::kernels::testing
