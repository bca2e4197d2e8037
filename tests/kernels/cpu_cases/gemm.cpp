#include "tests/kernels/cpu_cases/cpu_kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

/// A shape is [rows, depth, columns].
struct GemmSetting {
  bool is_left_transposed;
  bool is_right_transposed;
  Gradient out;
  bool has_bias;
  bool accumulate;
};

Check check_gemm(const GemmSetting& setting) {
  return [=](TestCase& test, const RowShape& shape) {
    const int64_t rows = shape.tokens;
    const int64_t depth = shape.heads;
    const int64_t columns = shape.dim;
    const auto operand = [&](const char* name, int64_t height, int64_t width,
                             bool is_transposed) -> const Operand& {
      return test.input(name,
                        {test.dtype(), is_transposed ? width : height, is_transposed ? height : width, true},
                        test.uniform(-1, 1));
    };
    const Operand& left = operand("left", rows, depth, setting.is_left_transposed);
    const Operand& right = operand("right", depth, columns, setting.is_right_transposed);
    const Operand* bias =
        setting.has_bias ? &test.input("bias", test.dense(1, columns), test.uniform(-1, 1)) : nullptr;
    const Matrix result{dtype_of(setting.out, test), rows, columns, true};
    Operand& out =
        setting.accumulate ? test.input("out", result, test.uniform(-1, 1)) : test.output("out", result);
    test.run([&](Launch) {
      cpu_kernels(test).gemm({test.dtype(),
                              result.dtype,
                              rows,
                              columns,
                              depth,
                              {left.data(), left.rows().stride, setting.is_left_transposed},
                              {right.data(), right.rows().stride, setting.is_right_transposed},
                              bias != nullptr ? bias->data() : nullptr,
                              out.rows(),
                              setting.accumulate});
    });

    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        Sum sum;
        if (bias != nullptr) sum += (*bias)[j];
        if (setting.accumulate) sum += out[i * columns + j];
        for (int64_t k = 0; k < depth; ++k) {
          sum += left[setting.is_left_transposed ? k * rows + i : i * depth + k] *
                 right[setting.is_right_transposed ? j * depth + k : k * columns + j];
        }
        out.expect(i * columns + j, sum.total());
      }
    }
  };
}

Check check_add_bf16() {
  return [](TestCase& test, const RowShape& shape) {
    const Operand& addend = test.input("addend", {DType::bf16, 1, shape.dim}, test.uniform(-1, 1));
    Operand& total = test.input("total", {DType::f32, 1, shape.dim}, test.uniform(-1, 1));
    test.run([&](Launch) { cpu_kernels(test).add_bf16(shape.dim, addend.data(), total.data<float>()); });
    for (int64_t i = 0; i < shape.dim; ++i)
      total.expect_exactly(i, rounded_to(DType::f32, total[i].value + addend[i].value));
  };
}

// After the edges of a block and of a word: several tasks, parts of the depth, and slabs each way.
// With 64 or fewer rows or columns, a thin GEMM may take over.
const Shapes kGemmShapes{{16, 32, 48},    {0, 3, 5},      {1, 1, 1},     {7, 31, 15},   {9, 33, 17},
                         {17, 2, 33},     {33, 65, 49},   {139, 7, 211}, {9, 2113, 50}, {3, 5, 3100},
                         {2051, 1027, 1}, {65, 1030, 66}, {75, 70, 52},  {18, 131, 203}};
const Shapes kFlatShapes{{1, 1, 64}, {1, 1, 0},  {1, 1, 1},  {1, 1, 31},    {1, 1, 32},
                         {1, 1, 33}, {1, 1, 63}, {1, 1, 65}, {1, 1, 100003}};

const KernelTests kTests{
    {"GemmForward",
     {{kGemmShapes,
       check_gemm({.is_right_transposed = true, .out = Gradient::as_activations, .has_bias = true})}}},
    {"GemmForInputGradient",
     {{kGemmShapes, check_gemm({.out = Gradient::as_activations, .accumulate = true})}}},
    {"GemmForWeightGradient",
     {{kGemmShapes, check_gemm({.is_left_transposed = true, .out = Gradient::f32, .accumulate = true})}}},
    {"AddBf16", {{kFlatShapes, check_add_bf16()}}},
};

}  // namespace
}  // namespace accelbench::kernels::testing
