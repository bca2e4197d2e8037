// Reading a device's tensors as float64 on the host, a part at a time and on all of the rank's threads.
#pragma once

#include <functional>
#include <span>

#include "engine/ops/operand.hpp"

namespace accelbench::audit {

/// The most elements of one operand that are brought to the host at once.
inline constexpr int64_t kSlabElements = int64_t{1} << 24;
/// A flat buffer is read as rows of this length.
inline constexpr int64_t kFlatColumns = 1024;

/// The same values, with the same dimension innermost. It is `x` itself on a CPU.
Tensor on_host(const Tensor& x);

/// With the first dimension as rows, and the others as columns.
Tensor as_matrix(const Tensor& x);

/// The rows of a matrix of any floating-point type and layout. An undefined one has no columns.
class HostMatrix {
 public:
  explicit HostMatrix(const Tensor& matrix);

  int64_t columns() const { return values_.defined() ? values_.size(1) : 0; }
  void read(int64_t row, std::span<double> out) const;

 private:
  Tensor values_;
};

/// Calls body(first, end) for parts of [0, count), one on each thread.
void in_parallel(int64_t count, const std::function<void(int64_t, int64_t)>& body);

/// Calls visit(row, values) for each row of the matrices, which have equally many. Each thread first gets a
/// `visit` of its own from `make_visit`.
using Rows = std::vector<std::span<const double>>;
using RowVisitor = std::function<void(int64_t row, const Rows& values)>;
void for_each_row(const std::vector<Tensor>& matrices, const std::function<RowVisitor()>& make_visit);

}  // namespace accelbench::audit
