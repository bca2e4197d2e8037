// fp8 rounding, against a search through the values that each code stands for.
#include <limits>

#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

/// `spread` goes from the limit to far below the least step. `ties` are every code's value, and every
/// midpoint.
enum class Fp8Input { spread, ties, zeros, infinite };

bool is_fnuz(Fp8Format format) { return format == Fp8Format::e4m3_fnuz || format == Fp8Format::e5m2_fnuz; }

/// The value of each finite code without a sign, ascending.
std::vector<double> values_of(Fp8Format format) {
  const bool is_e4m3 = format == Fp8Format::e4m3 || format == Fp8Format::e4m3_fnuz;
  const int steps = is_e4m3 ? 8 : 4;
  const int bias = (is_e4m3 ? 7 : 15) + (is_fnuz(format) ? 1 : 0);
  const int codes_not_finite = is_fnuz(format) ? 0 : (is_e4m3 ? 1 : 4);
  std::vector<double> values(128 - codes_not_finite);
  for (int code = 0; code < std::ssize(values); ++code) {
    const double fraction = static_cast<double>(code % steps) / steps;
    values[code] =
        code < steps ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, code / steps - bias);
  }
  return values;
}

int nearest_code(double value, const std::vector<double>& values, Fp8Format format) {
  if (std::isnan(value)) return is_fnuz(format) ? 0x80 : 0x7f;
  const double magnitude = std::min(std::abs(value), values.back());
  auto code = static_cast<int>(std::ranges::lower_bound(values, magnitude) - values.begin());
  if (code > 0) {
    const double midpoint = (values[code - 1] + values[code]) / 2;
    if (magnitude < midpoint || (magnitude == midpoint && code % 2 == 1)) --code;
  }
  return std::signbit(value) && (code != 0 || !is_fnuz(format)) ? 0x80 + code : code;
}

Values draw(TestCase& test, Fp8Input input, const std::vector<double>& values, int64_t count) {
  const Values signs = test.uniform(-1, 1);
  const Values exponents = test.uniform(-34, 0);
  return [=, &values](int64_t i) {
    const double sign = std::copysign(1, signs(i));
    if (input == Fp8Input::zeros) return sign * 0;
    if (input == Fp8Input::infinite && i == count / 2) return sign * std::numeric_limits<double>::infinity();
    if (input != Fp8Input::ties) return i + 1 == count ? -3.3 : sign * std::exp2(exponents(i));
    const int64_t half_steps = (count - 1 - i) % (2 * std::ssize(values) - 1);
    return sign * (values.rbegin()[half_steps / 2] + values.rbegin()[(half_steps + 1) / 2]) / 2;
  };
}

Check check_quantise(Fp8Format format, Fp8Input input, bool with_plain = true, bool with_transposed = true) {
  return [=, values = values_of(format)](TestCase& test, const RowShape& shape) {
    const int64_t rows = shape.tokens;
    const int64_t columns = shape.dim;
    const Operand& x = test.input("x", test.dense(rows, columns), draw(test, input, values, rows * columns));
    Operand& plain = test.bytes("plain", rows, columns);
    Operand& transposed = test.bytes("transposed", columns, rows);
    Operand& scale = test.output("scale", {DType::f32, 1, 1});
    const Quantise op{test.dtype(),
                      format,
                      rows,
                      columns,
                      x.data(),
                      with_plain ? plain.data() : nullptr,
                      with_transposed ? transposed.data() : nullptr,
                      scale.data<float>()};
    test.run([&](Launch where) { test.kernels().quantise(op, where); }, 1);

    const auto value = [&](int64_t i) { return rounded_to(DType::bf16, x[i].value); };
    double largest = kLeastQuantisedRange;
    for (int64_t i = 0; i < x.size() && !std::isnan(largest); ++i)
      largest = std::max(std::abs(value(i)), largest);
    scale.expect_exactly(0, rounded_to(DType::f32, largest / values.back()));
    const double factor = rounded_to(DType::f32, 1 / scale.result(0));
    for (int64_t i = 0; i < x.size(); ++i) {
      const int code = nearest_code(rounded_to(DType::f32, value(i) * factor), values, format);
      if (with_plain) plain.expect_exactly(i, code);
      if (with_transposed) transposed.expect_exactly(i % columns * rows + i / columns, code);
    }
  };
}

KernelTest every_fp8_code() {
  KernelTest every{"QuantiseEveryCodeOfEveryFormat"};
  for (const auto format : {Fp8Format::e4m3, Fp8Format::e5m2, Fp8Format::e4m3_fnuz, Fp8Format::e5m2_fnuz}) {
    for (const auto input : {Fp8Input::spread, Fp8Input::ties, Fp8Input::zeros, Fp8Input::infinite})
      every.sweeps.push_back({{{16, 1, 64}}, check_quantise(format, input)});
  }
  return every;
}

const Shapes kFp8Shapes = {{16, 1, 32}, {1, 1, 1},     {31, 1, 33},   {65, 1, 63},   {16, 1, 24},
                           {24, 1, 16}, {128, 1, 128}, {272, 1, 144}, {16, 1, 4096}, {0, 1, 16}};
const Shapes kFewFp8Shapes{{16, 1, 32}, {144, 1, 144}};

const KernelTests kTests{

    {"Quantise",
     {{kFp8Shapes, check_quantise(Fp8Format::e4m3, Fp8Input::spread)},
      {kFewFp8Shapes, check_quantise(Fp8Format::e5m2_fnuz, Fp8Input::spread, true, false)},
      {kFewFp8Shapes, check_quantise(Fp8Format::e4m3_fnuz, Fp8Input::spread, false, true)}}},
    every_fp8_code(),
};

}  // namespace
}  // namespace accelbench::kernels::testing
