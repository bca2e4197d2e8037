#include "tests/kernels/test_case.hpp"

#include <array>
#include <sstream>

#include "kernels/element.hpp"

namespace accelbench::kernels::testing {
namespace {

/// Returns the number of operands.
int run_variant(const Backend& backend, const Variant& variant, const RowShape& shape, const Check& check) {
  constexpr std::array kPerturbationNames{"aligned", "misaligned",  "odd stride",
                                          "ragged",  "huge stride", "NaN"};
  try {
    TestCase test(backend, variant);
    check(test, shape);
    test.expect_nothing_else_changed();
    return test.operand_count();
  } catch (const std::runtime_error& error) {
    std::ostringstream message;
    message << (variant.dtype == DType::f32 ? "f32 [" : "bf16 [") << shape.tokens << ", " << shape.heads
            << ", " << shape.dim << "], " << kPerturbationNames.at(static_cast<size_t>(variant.perturbation));
    if (variant.operand != Variant::kEveryOperand) message << " in operand " << variant.operand;
    throw Mismatch(message.str() + ": " + error.what());
  }
}

}  // namespace

Values TestCase::uniform(double low, double high) {
  return [=, key = random_bits(0, sequences_++)](int64_t index) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(random_bits(key, index) >> 11);
  };
}

bool TestCase::perturbs_next(Perturbation perturbation) const {
  return variant_.perturbation == perturbation &&
         (variant_.operand == Variant::kEveryOperand || variant_.operand == operand_count());
}

Operand& TestCase::add(const char* name, int64_t element_bytes, const Matrix& matrix, bool is_int32) {
  const bool ragged = perturbs_next(Perturbation::ragged);
  // Gaps and offsets differ between operands, so that taking one's for another's shows.
  int64_t gap = 8 * (operand_count() + 1);
  if (ragged || perturbs_next(Perturbation::odd_stride)) gap += 1;
  if (perturbs_next(Perturbation::huge_stride))
    gap += (int64_t{1} << 31) / std::max<int64_t>(matrix.rows - 1, 1) / 8 * 8;
  const int64_t offset = ragged || perturbs_next(Perturbation::misaligned) ? 1 + operand_count() % 3 : 0;
  const int64_t stride = matrix.width + (matrix.has_stride ? gap : 0);
  return operands_.emplace_back(
      backend_, name, Placement{element_bytes, matrix.rows, matrix.width, stride, offset, is_int32});
}

Operand& TestCase::output(const char* name, const Matrix& matrix) {
  return add(name, matrix.dtype == DType::f32 ? sizeof(float) : sizeof(Bf16), matrix);
}

Operand& TestCase::bytes(const char* name, int64_t rows, int64_t width) {
  return add(name, 1, dense(rows, width));
}

Operand& TestCase::constant(const char* name, const Matrix& matrix, const Values& values) {
  Operand& operand = output(name, matrix);
  for (int64_t i = 0; i < operand.size(); ++i) operand.set(i, values(i));
  return operand;
}

Operand& TestCase::input(const char* name, const Matrix& matrix, const Values& values) {
  const int64_t nan_index = perturbs_next(Perturbation::nan) ? matrix.rows * matrix.width * 3 / 7 : -1;
  return constant(name, matrix, [&](int64_t i) { return i == nan_index ? std::nan("") : values(i); });
}

Operand& TestCase::indices(const char* name, const std::vector<int64_t>& values) {
  Operand& operand = add(name, sizeof(int64_t), dense(1, std::ssize(values)));
  for (int64_t i = 0; i < operand.size(); ++i) operand.set(i, static_cast<double>(values[i]));
  return operand;
}

Operand& TestCase::int32s(const char* name, int64_t rows, int64_t width, const std::vector<int64_t>& values) {
  Operand& operand = add(name, sizeof(int32_t), dense(rows, width), true);
  for (int64_t i = 0; i < std::ssize(values); ++i) operand.set(i, static_cast<double>(values[i]));
  return operand;
}

void TestCase::run(const std::function<void(Launch)>& launch, int64_t scratch_width) {
  const int64_t floats = scratch_width == 0 ? 0 : kernels().scratch_floats(scratch_width);
  Operand scratch(backend_, "scratch", {sizeof(float), 1, floats, floats, 0});
  for (const bool rerun : {false, true}) {
    backend_.prepare(rerun);
    scratch.upload();
    for (Operand& operand : operands_) operand.upload();
    launch({backend_.stream(), scratch.data<float>()});
    for (Operand& operand : operands_) operand.download();
  }
  scratch.download();
  scratch.ignore_all();
  scratch.expect_nothing_else_changed();
}

void TestCase::expect_nothing_else_changed() const {
  for (const Operand& operand : operands_) operand.expect_nothing_else_changed();
}

void sweep(const Backend& backend, const std::vector<RowShape>& shapes, const Check& check) {
  for (const DType dtype : {DType::f32, DType::bf16}) {
    int operands = 0;
    for (const RowShape& shape : shapes) {
      operands = run_variant(backend, {dtype}, shape, check);
      run_variant(backend, {dtype, Perturbation::ragged}, shape, check);
    }
    for (int operand = 0; operand < operands; ++operand) {
      for (const Perturbation perturbation : {Perturbation::misaligned, Perturbation::odd_stride,
                                              Perturbation::huge_stride, Perturbation::nan}) {
        run_variant(backend, {dtype, perturbation, operand}, shapes.front(), check);
      }
    }
  }
}

}  // namespace accelbench::kernels::testing
