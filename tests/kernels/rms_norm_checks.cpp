#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {
namespace {

constexpr float kEpsilon = 1e-5F;

/// Rows differ in size, and in every third one epsilon matters.
Values activations(Trial& trial, int64_t width) {
  return [width, values = trial.uniform(-1, 1)](int64_t i) {
    constexpr double kScales[] = {1, 0.003, 40};
    return values(i) * kScales[i / width % 3];
  };
}

Estimate reciprocal_rms(const std::vector<Estimate>& row) {
  Sum squares;
  for (const Estimate& value : row) squares += value * value;
  return 1 / sqrt(squares.total() / static_cast<double>(row.size()) + kEpsilon);
}

}  // namespace

Check check_rms_norm_forward(Branch kind) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t width = shape.width;
    const Operand& x = trial.input("x", trial.strided(shape), activations(trial, width));
    Operand& branch = trial.input("branch", trial.strided(shape), activations(trial, width));
    const Operand& weight = trial.input("weight", trial.dense(1, width), trial.uniform(-2, 2));
    Operand& sum = kind == Branch::sum_in_place ? branch : trial.output("sum", trial.strided(shape));
    Operand& y = trial.output("y", trial.strided(shape));
    Operand& rstd = trial.output("rstd", {DType::f32, shape.tokens, shape.heads});
    const RmsNormForward op{
        trial.dtype(),     shape,    x.rows(),   kind == Branch::none ? Rows{} : branch.rows(),
        weight.data(),     kEpsilon, sum.rows(), y.rows(),
        rstd.data<float>()};
    trial.run([&](Launch where) { trial.kernels().rms_norm_forward(op, where); });

    std::vector<Estimate> s(width);
    for (int64_t row = 0; row < rstd.size(); ++row) {
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        s[i] = x[at];
        if (kind == Branch::none) continue;
        s[i] = rounded_to(trial.dtype(), x[at].value + branch[at].value);
        sum.expect_exactly(at, s[i].value);
      }
      const Estimate scale = reciprocal_rms(s);
      rstd.expect(row, scale);
      for (int64_t i = 0; i < width; ++i) y.expect(row * width + i, s[i] * scale * weight[i]);
    }
  };
}

Check check_rms_norm_backward(Gradient gradient, bool accumulate_dx) {
  return [=](Trial& trial, const RowShape& shape) {
    const int64_t width = shape.width;
    const DType grad_dtype = dtype_of(gradient, trial);
    const Operand& dy = trial.input("dy", trial.strided(shape), trial.uniform(-1, 1));
    const Operand& x = trial.input("x", trial.strided(shape), activations(trial, width));
    const Operand& weight = trial.input("weight", trial.dense(1, width), trial.uniform(-2, 2));
    const Operand& rstd = trial.input("rstd", {DType::f32, shape.tokens, shape.heads}, [&](int64_t row) {
      std::vector<Estimate> values(width);
      for (int64_t i = 0; i < width; ++i) values[i] = x[row * width + i];
      return reciprocal_rms(values).value;
    });
    Operand& dx = accumulate_dx ? trial.input("dx", trial.strided(shape), trial.uniform(-1, 1))
                                : trial.output("dx", trial.strided(shape));
    Operand& weight_grad = trial.input("weight_grad", {grad_dtype, 1, width}, trial.uniform(-1, 1));
    const RmsNormBackward op{trial.dtype(), grad_dtype,         shape,     dy.rows(),     x.rows(),
                             weight.data(), rstd.data<float>(), dx.rows(), accumulate_dx, weight_grad.data()};
    trial.run([&](Launch where) { trial.kernels().rms_norm_backward(op, where); }, width);

    std::vector<Sum> columns(width);
    for (int64_t row = 0; row < rstd.size(); ++row) {
      Sum dot;
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        const Estimate product = dy[at] * x[at] * rstd[row];
        dot += product * weight[i];
        columns[i] += product;
      }
      const Estimate projection = dot.total() / static_cast<double>(width);
      for (int64_t i = 0, at = row * width; i < width; ++i, ++at) {
        const Estimate grad = rstd[row] * (dy[at] * weight[i] - x[at] * rstd[row] * projection);
        dx.expect(at, accumulate_dx ? dx[at] + grad : grad);
      }
    }
    for (int64_t i = 0; i < width; ++i) weight_grad.expect(i, weight_grad[i] + columns[i].total());
  };
}

}  // namespace accelbench::kernels::testing
