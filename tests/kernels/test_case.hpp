// One run of one kernel. A check makes its operands, calls run(), and states each output with
// Operand::expect. Whatever it does not mention must keep its bits.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "tests/kernels/operand.hpp"

namespace accelbench::kernels::testing {

/// What a test case does to the operands that it picks. Those with a stride always get a gap between rows.
enum class Perturbation { none, misaligned, odd_stride, ragged, huge_stride, nan };

struct Variant {
  static constexpr int kEveryOperand = -1;

  DType dtype;
  Perturbation perturbation = Perturbation::none;
  int operand = kEveryOperand;  ///< counted in the order of making
};

/// Of an operand: dense, or passed as Rows.
struct Matrix {
  DType dtype;
  int64_t rows;
  int64_t width;
  bool has_stride = false;
};

using Values = std::function<double(int64_t index)>;

class TestCase {
 public:
  TestCase(const Backend& backend, const Variant& variant) : backend_(backend), variant_(variant) {}

  const KernelSet& kernels() const { return *backend_.kernels; }
  DType dtype() const { return variant_.dtype; }
  bool has_nan() const { return variant_.perturbation == Perturbation::nan; }
  int operand_count() const { return static_cast<int>(operands_.size()); }

  Matrix dense(int64_t rows, int64_t width) const { return {dtype(), rows, width}; }
  Matrix strided(const RowShape& shape) const {
    return {dtype(), shape.tokens, shape.heads * shape.dim, true};
  }

  /// A new random sequence each time, the same in every test case.
  Values uniform(double low, double high);

  Operand& input(const char* name, const Matrix& matrix, const Values& values);
  /// An input that never gets a NaN.
  Operand& constant(const char* name, const Matrix& matrix, const Values& values);
  Operand& indices(const char* name, const std::vector<int64_t>& values);
  Operand& output(const char* name, const Matrix& matrix);
  /// An output of int32, or an input if it has `values`.
  Operand& int32s(const char* name, int64_t rows, int64_t width, const std::vector<int64_t>& values = {});
  /// An output of fp8 codes.
  Operand& bytes(const char* name, int64_t rows, int64_t width);

  /// Launches twice from the same state, with poisoned scratch memory for rows of `scratch_width`.
  void run(const std::function<void(Launch)>& launch, int64_t scratch_width = 0);
  void expect_nothing_else_changed() const;

 private:
  bool perturbs_next(Perturbation perturbation) const;
  Operand& add(const char* name, int64_t element_bytes, const Matrix& matrix, bool is_int32 = false);

  const Backend& backend_;
  Variant variant_;
  uint64_t sequences_ = 0;
  std::deque<Operand> operands_;
};

using Check = std::function<void(TestCase&, const RowShape&)>;

/// Runs `check` in both types on each shape, aligned and ragged. The first shape, which should be small and
/// of whole vectors, also gets each perturbation on one operand at a time. A Mismatch names the variant that
/// failed.
void sweep(const Backend& backend, const std::vector<RowShape>& shapes, const Check& check);

}  // namespace accelbench::kernels::testing
