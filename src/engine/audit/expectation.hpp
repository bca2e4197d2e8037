// What a result should be, worked out before the operation runs, so that no operand has to be copied. It
// holds a few rows whole, and of every row the sums of short groups of elements with seeded signs.
#pragma once

#include <algorithm>
#include <array>

#include "engine/audit/host_matrix.hpp"

namespace accelbench::audit {

/// The signs repeat after this many columns. A group is no wider, but for one of a flat buffer.
inline constexpr int64_t kSignPeriod = 128;
inline constexpr int64_t kWidestGroup = 512;
/// An error of more standard deviations fails. By chance, one in 10^15 would be as large.
inline constexpr double kDeviations = 8;
/// The score of a value that is not finite and should be.
inline constexpr double kWorstScore = 1e9;

/// The most that rounding to nearest in this type moves a value, as a share of it.
double unit_roundoff(at::ScalarType type);

/// 1 or -1, for each of kWidestGroup columns.
std::span<const double> column_signs();

inline double* row_of(const Tensor& matrix, int64_t row) {
  return static_cast<double*>(matrix.mutable_data_ptr()) + row * matrix.size(1);
}

/// Which values of a matrix are kept.
struct Sampling {
  /// The first two rows, the last two and four seeded ones, and groups that widen with the matrix.
  static Sampling of(int64_t rows, int64_t columns, int64_t widest_group = kSignPeriod);

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t group = 1;  ///< its width, a power of two
  std::vector<int64_t> whole_rows;

  int64_t groups() const { return (columns + group - 1) / group; }
  /// What multiplies these columns to give their groups' sums. The first starts a group.
  Tensor projection(int64_t first_column, int64_t count) const;
};

/// In float64, for the whole rows and for the groups. `squares` are summed without signs. In an expectation
/// they are variances.
struct Sampled {
  explicit Sampled(Sampling given);
  /// Reads every element.
  Sampled(Sampling given, const Tensor& matrix);

  /// From a function of the column for each. Threads may set different rows at once.
  template <typename Value, typename Square>
  void set_row(int64_t row, const Value& value, const Square& square) const {
    const std::vector<int64_t>& whole = sampling.whole_rows;
    if (const auto kept = std::ranges::find(whole, row); kept != whole.end()) {
      double* whole_values = row_of(values[kWhole], kept - whole.begin());
      double* whole_squares = row_of(squares[kWhole], kept - whole.begin());
      for (int64_t i = 0; i < sampling.columns; ++i) {
        whole_values[i] = value(i);
        whole_squares[i] = square(i);
      }
    }
    double* sums = row_of(values[kGroups], row);
    double* sums_of_squares = row_of(squares[kGroups], row);
    const double* signs = column_signs().data();
    for (int64_t first = 0; first < sampling.columns; first += sampling.group) {
      const int64_t end = std::min(first + sampling.group, sampling.columns);
      const int64_t shift = first / kWidestGroup * kWidestGroup;
      double sum = 0;
      double sum_of_squares = 0;
#pragma omp simd reduction(+ : sum, sum_of_squares)
      for (int64_t i = first; i < end; ++i) {
        sum += signs[i - shift] * value(i);
        sum_of_squares += square(i);
      }
      *sums++ = sum;
      *sums_of_squares++ = sum_of_squares;
    }
  }

  static constexpr size_t kWhole = 0;
  static constexpr size_t kGroups = 1;
  Sampling sampling;
  std::array<Tensor, 2> values;
  std::array<Tensor, 2> squares;
};

/// The noise of a result beyond the variances of its expectation.
struct Tolerance {
  /// For a kernel of ours, which rounds once to this type. Its errors have a hard bound of two deviations.
  static Tolerance of_rounding(at::ScalarType type);
  /// For a vendor's library, whose errors are only known to be random.
  static Tolerance of_library(double relative_variance) { return {relative_variance}; }

  double relative_variance = 0;      ///< for each square of the result
  double least_variance = 0x1p-200;  ///< so that subnormal numbers may be flushed
  bool is_bounded = false;
};

struct Score {
  double value = 0;     ///< the error as a share of its limit
  int64_t element = 0;  ///< where it is worst, counted row by row
};

/// A value that is not finite in `expected` came from such an input, and counts as right. Where the variance
/// is infinite, any finite value does.
Score score(const Tensor& matrix, const Sampled& expected, const Tolerance& tolerance);

}  // namespace accelbench::audit
