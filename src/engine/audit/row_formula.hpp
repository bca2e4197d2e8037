// Checks of a kernel that works row by row, from its formula for one row.
#pragma once

#include "engine/audit/checks.hpp"
#include "kernels/error_bound.hpp"

namespace accelbench::audit {

using kernels::bounds::Bounded;
using kernels::bounds::Sum;

struct Output {
  const char* name;
  Direction direction;
  Tensor tensor;          ///< if undefined, its row is empty and it has no check
  bool is_exact = false;  ///< the formula gives the very bits
};

using ResultRows = std::vector<std::span<Bounded>>;
/// From one row of each input, it fills the same row of each output. Threads call it at once.
using RowFormula = std::function<void(int64_t row, const Rows& inputs, const ResultRows& outputs)>;

/// An undefined input has empty rows.
Checks check_rows(const std::vector<Tensor>& inputs, const std::vector<Output>& outputs,
                  const RowFormula& formula, int64_t widest_group = kSignPeriod);

/// The same for flat buffers of one length. The formula gets the index of a row's first element.
Checks check_flat(const std::vector<Tensor>& inputs, const std::vector<Output>& outputs,
                  const RowFormula& formula);

/// For a vector to which every row of the inputs adds terms.
using AddTerms = std::function<void(const Rows& inputs, std::span<Sum> sums)>;
Checks check_sums(const std::vector<Tensor>& inputs, const Output& output, const AddTerms& add);

/// A flat buffer as a matrix of whole rows, and a shorter row. Either may be missing.
std::vector<Tensor> flat_rows(const Tensor& flat);
/// All of a small tensor.
std::vector<double> values_of(const Tensor& x);

}  // namespace accelbench::audit
