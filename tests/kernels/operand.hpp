// One operand of a kernel under test: a matrix in the back end's memory with poison all around it, and its
// images on the host from before and after the run. Elements are numbered row by row, without the gaps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/error_bound.hpp"
#include "tests/kernels/backend.hpp"

namespace accelbench::kernels::testing {

using namespace bounds;

struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Placement {
  int64_t element_bytes;  ///< 1 for an fp8 code, 2 for bf16, 4 for f32 or int32, 8 for an index
  int64_t rows;
  int64_t width;
  int64_t stride;
  int64_t offset;  ///< in elements, from an aligned address
  bool is_int32 = false;
};

/// As a kernel would store an fp32 result.
double rounded_to(DType dtype, double value);

class Operand {
 public:
  /// Starts as poison, which is a NaN in bf16 and f32.
  Operand(const Backend& backend, std::string name, const Placement& placement);
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand();

  template <typename T = void>
  T* data() const {
    return reinterpret_cast<T*>(memory_ + margin_);
  }
  Rows rows() const { return {data(), placement_.stride}; }
  int64_t size() const { return placement_.rows * placement_.width; }

  void set(int64_t index, double value);
  /// The value before the run.
  Bounded operator[](int64_t index) const { return read(before_, index); }
  double result(int64_t index) const { return read(after_, index); }

  void upload();
  /// After a second run, throws unless it gave the bits of the first.
  void download();

  /// These throw a Mismatch. A NaN passes only where one is expected, and poison never does.
  void expect(int64_t index, Bounded expected);
  void expect_exactly(int64_t index, double expected);
  void expect_nothing_else_changed() const;
  /// These leave elements unjudged.
  void ignore(int64_t index);
  void ignore_all();

 private:
  using Image = std::vector<std::byte>;

  int64_t position(int64_t index) const;
  double read(const Image& image, int64_t index) const;
  void judge(int64_t index, Bounded expected);
  void fence_margins(bool closed) const;
  template <typename Copy>
  void for_each_piece(const Copy& copy) const;

  const Backend& backend_;
  std::string name_;
  Placement placement_;
  int64_t image_stride_;  ///< an image keeps only the start of a huge gap
  int64_t margin_;        ///< the bytes of poison before the first row
  size_t memory_bytes_;
  std::byte* memory_;
  Image before_;
  Image after_;
  Image accepted_;  ///< before_, with each element that has passed
};

}  // namespace accelbench::kernels::testing
