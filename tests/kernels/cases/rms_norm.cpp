#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

enum class Residual { none, separate_sum, sum_in_place };

constexpr float kEpsilon = 1e-5F;

/// Rows differ in size, and in every third one epsilon matters.
Values activations(TestCase& test, int64_t width) {
  return [width, values = test.uniform(-1, 1)](int64_t i) {
    constexpr double kScales[] = {1, 0.003, 40};
    return values(i) * kScales[i / width % 3];
  };
}

Bounded reciprocal_rms(const std::vector<Bounded>& row) {
  Sum squares;
  for (const Bounded& value : row) squares += value * value;
  return 1 / sqrt(squares.total() / static_cast<double>(row.size()) + kEpsilon);
}

Bounded with_offset(Bounded weight, float offset) { return offset == 0 ? weight : weight + offset; }

Check check_rms_norm_forward(Residual kind, float offset = 0) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    const Operand& x = test.input("x", test.strided(shape), activations(test, width));
    Operand& sublayer_output = test.input("sublayer_output", test.strided(shape), activations(test, width));
    const Operand& weight = test.input("weight", test.dense(1, width), test.uniform(-2, 2));
    Operand& sum = kind == Residual::sum_in_place ? sublayer_output : test.output("sum", test.strided(shape));
    Operand& y = test.output("y", test.strided(shape));
    Operand& rstd = test.output("rstd", {DType::f32, shape.tokens, shape.heads});
    const RmsNormForward op{
        test.dtype(),       shape,    x.rows(),   kind == Residual::none ? Rows{} : sublayer_output.rows(),
        weight.data(),      kEpsilon, sum.rows(), y.rows(),
        rstd.data<float>(), offset};
    test.run([&](Launch where) { test.kernels().rms_norm_forward(op, where); });

    std::vector<Bounded> s(width);
    for (int64_t row = 0; row < rstd.size(); ++row) {
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        s[i] = x[at];
        if (kind == Residual::none) continue;
        s[i] = rounded_to(test.dtype(), x[at].value + sublayer_output[at].value);
        sum.expect_exactly(at, s[i].value);
      }
      const Bounded scale = reciprocal_rms(s);
      rstd.expect(row, scale);
      for (int64_t i = 0; i < width; ++i)
        y.expect(row * width + i, s[i] * scale * with_offset(weight[i], offset));
    }
  };
}

Check check_rms_norm_backward(Gradient gradient, bool accumulate_dx, float offset = 0) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t width = shape.dim;
    const DType grad_dtype = dtype_of(gradient, test);
    const Operand& dy = test.input("dy", test.strided(shape), test.uniform(-1, 1));
    const Operand& x = test.input("x", test.strided(shape), activations(test, width));
    const Operand& weight = test.input("weight", test.dense(1, width), test.uniform(-2, 2));
    const Operand& rstd = test.input("rstd", {DType::f32, shape.tokens, shape.heads}, [&](int64_t row) {
      std::vector<Bounded> values(width);
      for (int64_t i = 0; i < width; ++i) values[i] = x[row * width + i];
      return reciprocal_rms(values).value;
    });
    Operand& dx = accumulate_dx ? test.input("dx", test.strided(shape), test.uniform(-1, 1))
                                : test.output("dx", test.strided(shape));
    Operand& weight_grad = test.input("weight_grad", {grad_dtype, 1, width}, test.uniform(-1, 1));
    const RmsNormBackward op{test.dtype(),  grad_dtype,         shape,     dy.rows(),     x.rows(),
                             weight.data(), rstd.data<float>(), dx.rows(), accumulate_dx, weight_grad.data(),
                             offset};
    test.run([&](Launch where) { test.kernels().rms_norm_backward(op, where); }, width);

    std::vector<Sum> columns(width);
    for (int64_t row = 0; row < rstd.size(); ++row) {
      Sum dot;
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        const Bounded product = dy[at] * x[at] * rstd[row];
        dot += product * with_offset(weight[i], offset);
        columns[i] += product;
      }
      const Bounded projection = dot.total() / static_cast<double>(width);
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        const Bounded grad =
            rstd[row] * (dy[at] * with_offset(weight[i], offset) - x[at] * rstd[row] * projection);
        dx.expect(at, accumulate_dx ? dx[at] + grad : grad);
      }
    }
    for (int64_t i = 0; i < width; ++i) weight_grad.expect(i, weight_grad[i] + columns[i].total());
  };
}

// Hidden sizes; per-head norms; rows too long for registers; more rows than partial sums; nothing at all.
const Shapes kShapes = edges_and(5, {{9, 1, 576},
                                     {3, 1, 2048},
                                     {3, 1, 4096},
                                     {2, 1, 5120},
                                     {2, 1, 8192},
                                     {7, 3, 128},
                                     {5, 4, 33},
                                     {4, 1, 16392},
                                     {260, 1, 516},
                                     {150, 4, 32},
                                     {0, 1, 64}});
const Shapes kOffsetShapes = {{5, 2, 64}, {3, 1, 33}, {2, 1, 16392}};

const KernelTests kTests{

    {"RmsNormForward", {{kShapes, check_rms_norm_forward(Residual::none)}}},
    {"RmsNormForwardAddsResidual", {{kShapes, check_rms_norm_forward(Residual::separate_sum)}}},
    {"RmsNormForwardAddsInPlace",
     {{{{5, 2, 64}, {3, 1, 33}, {2, 1, 16392}}, check_rms_norm_forward(Residual::sum_in_place)}}},
    {"RmsNormBackwardOverwrites", {{kShapes, check_rms_norm_backward(Gradient::f32, false)}}},
    {"RmsNormBackwardAccumulates", {{kShapes, check_rms_norm_backward(Gradient::as_activations, true)}}},
    {"RmsNormOffsetsItsWeight",
     {{kOffsetShapes, check_rms_norm_forward(Residual::separate_sum, 1)},
      {kOffsetShapes, check_rms_norm_backward(Gradient::f32, true, -0.75F)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
