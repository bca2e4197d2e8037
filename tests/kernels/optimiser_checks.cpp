#include "kernels/element.hpp"
#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {
namespace {

Operand& run_sum_squares(Trial& trial, const Operand& x) {
  Operand& total = trial.output("total", {DType::f32, 1, 1});
  const SumSquares op{trial.dtype(), x.size(), x.data(), total.data<float>()};
  trial.run([&](Launch where) { trial.kernels().sum_squares(op, where); }, 1);
  return total;
}

Estimate sum_of_squares(const Operand& x) {
  Sum sum;
  for (int64_t i = 0; i < x.size(); ++i) sum += x[i] * x[i];
  return sum.total();
}

/// Sizes of 1, of epsilon, and of zero take turns.
Values like_gradients(const Values& values, int power) {
  return [=](int64_t i) {
    constexpr double kSizes[][3] = {{1, 1e-8, 0}, {1, 1e-16, 0}};
    return values(i) * kSizes[power - 1][i % 3];
  };
}

}  // namespace

Check check_sum_squares() {
  return [](Trial& trial, const RowShape& shape) {
    const Operand& x = trial.input("x", trial.dense(1, shape.width), trial.uniform(-2, 2));
    run_sum_squares(trial, x).expect(0, sum_of_squares(x));
  };
}

Check check_sum_squares_exactly() {
  return [](Trial& trial, const RowShape& shape) {
    const Operand& x = trial.input("x", trial.dense(1, shape.width), [&](int64_t i) {
      return i < 64 || i >= shape.width - 64 || random_bits(0, i) % 2 == 0 ? 1 : 0;
    });
    run_sum_squares(trial, x).expect_exactly(0, sum_of_squares(x).value);
  };
}

Check check_adamw(int step, bool with_copy) {
  return [=](Trial& trial, const RowShape& shape) {
    // A large rate and decay, so that each shows in a bf16 weight.
    constexpr double kRate = 0.1;
    constexpr float kOneMinusBeta1 = 0.1F;
    constexpr float kOneMinusBeta2 = 0.001F;
    constexpr float kEpsilon = 1e-8F;
    const double history = step == 1 ? 0 : 1;
    const double factor_values[] = {1 - kRate * 0.5, kRate / (1 - std::pow(0.9, step)),
                                    1 / std::sqrt(1 - std::pow(0.999, step))};

    const Matrix flat = trial.dense(1, shape.width);
    Operand& weight = trial.input("weight", flat, trial.uniform(-1, 1));
    const Operand& grad = trial.input("grad", flat, like_gradients(trial.uniform(-2, 2), 1));
    Operand& first = trial.input("first_moment", flat, like_gradients(trial.uniform(-history, history), 1));
    Operand& second = trial.input("second_moment", flat, like_gradients(trial.uniform(0, history / 50), 2));
    Operand& copy = trial.output("bf16_copy", {DType::bf16, 1, shape.width});
    const Operand& factors =
        trial.input("factors", {DType::f32, 1, 3}, [&](int64_t i) { return factor_values[i]; });
    const Operand& clip = trial.input("clip", {DType::f32, 1, 1}, trial.uniform(0.5, 0.7));
    const AdamW op{trial.dtype(),
                   shape.width,
                   weight.data(),
                   grad.data(),
                   first.data(),
                   second.data(),
                   with_copy ? copy.data() : nullptr,
                   factors.data<AdamFactors>(),
                   clip.data<float>(),
                   kOneMinusBeta1,
                   kOneMinusBeta2,
                   kEpsilon};
    trial.run([&](Launch where) { trial.kernels().adamw(op, where); });

    for (int64_t i = 0; i < shape.width; ++i) {
      const Estimate g = grad[i] * clip[0];
      const Estimate m = first[i] + (g - first[i]) * kOneMinusBeta1;
      const Estimate v = second[i] + (g * g - second[i]) * kOneMinusBeta2;
      first.expect(i, m);
      second.expect(i, v);
      weight.expect(i, weight[i] * factors[0] - factors[1] * m / (sqrt(v) * factors[2] + kEpsilon));
      if (with_copy) copy.expect_exactly(i, rounded_to(DType::bf16, weight.result(i)));
    }
  };
}

Check check_fill_weights(int64_t first_index) {
  return [=](Trial& trial, const RowShape& shape) {
    Operand& out = trial.output("out", trial.dense(1, shape.width));
    const FillWeights op{trial.dtype(), shape.width, out.data(), 0xfedcba9876543210, first_index, 0.02F};
    trial.run([&](Launch where) { trial.kernels().fill_weights(op, where); });
    for (int64_t i = 0; i < shape.width; ++i)
      out.expect_exactly(i, seeded_weight(op.key, first_index + i, op.stddev));
  };
}

}  // namespace accelbench::kernels::testing
