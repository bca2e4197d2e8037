// How far a candidate is from its references, and how far it may be.
#pragma once

#include "analysis/compare/curves.hpp"

namespace accelbench {

/// Fine-tuning reaches losses near zero, where a share of the loss is less than rounding moves it. So a gap
/// is taken as a share of the loss or of this floor, whichever is more.
double loss_floor(const Curves& loss);
/// The same for a single step's loss, which moves more than a mean does, under a tighter margin.
double point_loss_floor(const Curves& loss);

struct Gaps {
  PairedSeries means;
  std::vector<double> gaps;
  /// The given margin, or three standard deviations of the references if that is more.
  std::vector<double> margins;

  Gaps(const Curves& curves, double margin, double floor);

  bool exceeds(size_t point) const { return !(gaps[point] <= margins[point]); }
  std::optional<size_t> first_excess() const;
  /// The point that uses the most of its margin.
  size_t worst() const;
};

// Curves over windows of points. Each window is numbered by its first step.

/// `window` is from 1 to the number of points.
Curves moving_means(const Curves& curves, size_t window);

/// One for each block of `window` points; the last block ends with the curve.
Curves block_medians(const Curves& curves, size_t window);

/// For each moving mean, the standard error of the difference between the two sides.
std::vector<double> moving_standard_errors(const PairedSeries& pairs, size_t window);

}  // namespace accelbench
