#include "kernels/element.hpp"
#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

Operand& run_sum_squares(TestCase& test, const Operand& x) {
  Operand& total = test.output("total", {DType::f32, 1, 1});
  const SumSquares op{test.dtype(), x.size(), x.data(), total.data<float>()};
  test.run([&](Launch where) { test.kernels().sum_squares(op, where); }, 1);
  return total;
}

Bounded sum_of_squares(const Operand& x) {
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

Check check_sum_squares() {
  return [](TestCase& test, const RowShape& shape) {
    const Operand& x = test.input("x", test.dense(1, shape.dim), test.uniform(-2, 2));
    run_sum_squares(test, x).expect(0, sum_of_squares(x));
  };
}

/// On zeros and ones, whose sum has no rounding to hide a lost element in.
Check check_sum_squares_exactly() {
  return [](TestCase& test, const RowShape& shape) {
    const Operand& x = test.input("x", test.dense(1, shape.dim), [&](int64_t i) {
      return i < 64 || i >= shape.dim - 64 || random_bits(0, i) % 2 == 0 ? 1 : 0;
    });
    run_sum_squares(test, x).expect_exactly(0, sum_of_squares(x).value);
  };
}

Check check_adamw(int step, bool with_copy) {
  return [=](TestCase& test, const RowShape& shape) {
    // A large rate and decay, so that each shows in a bf16 weight.
    constexpr double kRate = 0.1;
    constexpr float kOneMinusBeta1 = 0.1F;
    constexpr float kOneMinusBeta2 = 0.001F;
    constexpr float kEpsilon = 1e-8F;
    const double history = step == 1 ? 0 : 1;
    const double factor_values[] = {1 - kRate * 0.5, kRate / (1 - std::pow(0.9, step)),
                                    1 / std::sqrt(1 - std::pow(0.999, step))};

    const Matrix flat = test.dense(1, shape.dim);
    Operand& weight = test.input("weight", flat, test.uniform(-1, 1));
    const Operand& grad = test.input("grad", flat, like_gradients(test.uniform(-2, 2), 1));
    Operand& first = test.input("first_moment", flat, like_gradients(test.uniform(-history, history), 1));
    Operand& second = test.input("second_moment", flat, like_gradients(test.uniform(0, history / 50), 2));
    Operand& copy = test.output("bf16_copy", {DType::bf16, 1, shape.dim});
    const Operand& factors =
        test.input("factors", {DType::f32, 1, 3}, [&](int64_t i) { return factor_values[i]; });
    const Operand& clip = test.input("clip", {DType::f32, 1, 1}, test.uniform(0.5, 0.7));
    const AdamW op{test.dtype(),
                   shape.dim,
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
    test.run([&](Launch where) { test.kernels().adamw(op, where); });

    for (int64_t i = 0; i < shape.dim; ++i) {
      const Bounded g = grad[i] * clip[0];
      const Bounded m = first[i] + (g - first[i]) * kOneMinusBeta1;
      const Bounded v = second[i] + (g * g - second[i]) * kOneMinusBeta2;
      first.expect(i, m);
      second.expect(i, v);
      weight.expect(i, weight[i] * factors[0] - factors[1] * m / (sqrt(v) * factors[2] + kEpsilon));
      if (with_copy) copy.expect_exactly(i, rounded_to(DType::bf16, weight.result(i)));
    }
  };
}

Check check_fill_weights(int64_t first_index) {
  return [=](TestCase& test, const RowShape& shape) {
    Operand& out = test.output("out", test.dense(1, shape.dim));
    const FillWeights op{test.dtype(), shape.dim, out.data(), 0xfedcba9876543210, first_index, 0.02F};
    test.run([&](Launch where) { test.kernels().fill_weights(op, where); });
    for (int64_t i = 0; i < shape.dim; ++i)
      out.expect_exactly(i, seeded_weight(op.key, first_index + i, op.stddev));
  };
}

const Shapes kFlatShapes = edges_and(1, {{1, 1, 0}, {1, 1, 8192}, {1, 1, 32769}, {1, 1, 100003}});

const KernelTests kTests{

    {"SumSquares", {{kFlatShapes, check_sum_squares()}}},
    {"SumSquaresCountsEveryElement", {{edges_and(1, {{1, 1, 2200003}}), check_sum_squares_exactly()}}},
    {"AdamWFirstStep", {{kFlatShapes, check_adamw(1, false)}}},
    {"AdamWLaterStepWithCopy", {{kFlatShapes, check_adamw(20, true)}}},
    {"FillWeights", {{kFlatShapes, check_fill_weights(0)}}},
    {"FillWeightsPast32Bits", {{{{1, 1, 256}}, check_fill_weights((int64_t{1} << 32) - 100)}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
