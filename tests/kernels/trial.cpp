#include "tests/kernels/trial.hpp"

#include <array>
#include <sstream>

#include "kernels/element.hpp"

namespace accelbench::kernels::testing {
namespace {

/// Returns the number of operands.
int run_variant(const Backend& backend, const Variant& variant, const RowShape& shape, const Check& check) {
  constexpr std::array kTwistNames{"aligned", "misaligned", "odd stride", "ragged", "huge stride", "NaN"};
  try {
    Trial trial(backend, variant);
    check(trial, shape);
    trial.expect_nothing_else_changed();
    return trial.operand_count();
  } catch (const std::runtime_error& error) {
    std::ostringstream message;
    message << (variant.dtype == DType::f32 ? "f32 [" : "bf16 [") << shape.tokens << ", " << shape.heads
            << ", " << shape.width << "], " << kTwistNames.at(static_cast<size_t>(variant.twist));
    if (variant.operand != Variant::kEveryOperand) message << " in operand " << variant.operand;
    throw Mismatch(message.str() + ": " + error.what());
  }
}

}  // namespace

Values Trial::uniform(double low, double high) {
  return [=, key = random_bits(0, streams_++)](int64_t index) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(random_bits(key, index) >> 11);
  };
}

bool Trial::twists_next(Twist twist) const {
  return variant_.twist == twist &&
         (variant_.operand == Variant::kEveryOperand || variant_.operand == operand_count());
}

Operand& Trial::add(const char* name, int64_t element_bytes, const Matrix& matrix) {
  const bool ragged = twists_next(Twist::ragged);
  // Gaps and offsets differ between operands, so that taking one's for another's shows.
  int64_t gap = 8 * (operand_count() + 1);
  if (ragged || twists_next(Twist::odd_stride)) gap += 1;
  if (twists_next(Twist::huge_stride))
    gap += (int64_t{1} << 31) / std::max<int64_t>(matrix.rows - 1, 1) / 8 * 8;
  const int64_t offset = ragged || twists_next(Twist::misaligned) ? 1 + operand_count() % 3 : 0;
  const int64_t stride = matrix.width + (matrix.has_stride ? gap : 0);
  operand_bytes_ += element_bytes * matrix.rows * matrix.width;
  return operands_.emplace_back(backend_, name,
                                Placement{element_bytes, matrix.rows, matrix.width, stride, offset});
}

Operand& Trial::output(const char* name, const Matrix& matrix) {
  return add(name, matrix.dtype == DType::f32 ? sizeof(float) : sizeof(Bf16), matrix);
}

Operand& Trial::bytes(const char* name, int64_t rows, int64_t width) {
  return add(name, 1, dense(rows, width));
}

Operand& Trial::constant(const char* name, const Matrix& matrix, const Values& values) {
  Operand& operand = output(name, matrix);
  for (int64_t i = 0; i < operand.size(); ++i) operand.set(i, values(i));
  return operand;
}

Operand& Trial::input(const char* name, const Matrix& matrix, const Values& values) {
  const int64_t nan_index = twists_next(Twist::nan) ? matrix.rows * matrix.width * 3 / 7 : -1;
  return constant(name, matrix, [&](int64_t i) { return i == nan_index ? std::nan("") : values(i); });
}

Operand& Trial::indices(const char* name, const std::vector<int64_t>& values) {
  Operand& operand = add(name, sizeof(int64_t), dense(1, std::ssize(values)));
  for (int64_t i = 0; i < operand.size(); ++i) operand.set(i, static_cast<double>(values[i]));
  return operand;
}

void Trial::run(const std::function<void(Launch)>& launch, int64_t scratch_width) {
  const int64_t floats = scratch_width == 0 ? 0 : kernels().scratch_floats(scratch_width);
  Operand scratch(backend_, "scratch", {sizeof(float), 1, floats, floats, 0});
  const auto reset = [&] {
    scratch.upload();
    for (Operand& operand : operands_) operand.upload();
  };
  const auto launch_and_wait = [&] {
    launch({backend_.stream(), scratch.data<float>()});
    std::byte unused{};
    backend_.copy(&unused, scratch.data(), 0);
  };
  if (driver_) return driver_(reset, launch_and_wait);
  for (const bool rerun : {false, true}) {
    backend_.prepare(rerun);
    reset();
    launch_and_wait();
    for (Operand& operand : operands_) operand.download();
  }
  scratch.download();
  scratch.ignore_all();
  scratch.expect_nothing_else_changed();
}

void Trial::expect_nothing_else_changed() const {
  for (const Operand& operand : operands_) operand.expect_nothing_else_changed();
}

void sweep(const Backend& backend, const std::vector<RowShape>& shapes, const Check& check) {
  for (const DType dtype : {DType::f32, DType::bf16}) {
    int operands = 0;
    for (const RowShape& shape : shapes) {
      operands = run_variant(backend, {dtype}, shape, check);
      run_variant(backend, {dtype, Twist::ragged}, shape, check);
    }
    for (int operand = 0; operand < operands; ++operand) {
      for (const Twist twist : {Twist::misaligned, Twist::odd_stride, Twist::huge_stride, Twist::nan}) {
        run_variant(backend, {dtype, twist, operand}, shapes.front(), check);
      }
    }
  }
}

}  // namespace accelbench::kernels::testing
