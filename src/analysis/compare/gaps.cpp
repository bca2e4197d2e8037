#include "analysis/compare/gaps.hpp"

#include <algorithm>
#include <cmath>

namespace accelbench {
namespace {

/// A loss that is small from the start has a scale of its own, and a fixed floor would pass anything.
double floor_within(double most, const Curves& loss) {
  return std::clamp(std::ranges::max(loss.references.front()) / 2, 0.0, most);
}

}  // namespace

double loss_floor(const Curves& loss) { return floor_within(0.4, loss); }

double point_loss_floor(const Curves& loss) { return floor_within(1, loss); }

Gaps::Gaps(const Curves& curves, double margin, double floor)
    : means(curves.means()), gaps(curves.steps.size()), margins(curves.steps.size(), margin) {
  for (size_t i = 0; i < gaps.size(); ++i)
    gaps[i] = floored_gap(means.reference[i], means.candidate[i], floor);
  if (curves.references.size() < 2 || gaps.empty()) return;

  constexpr double kDeviations = 3;
  std::vector<double> spreads(gaps.size());
  for (size_t i = 0; i < gaps.size(); ++i) {
    double squares = 0;
    for (const std::vector<double>& run : curves.references)
      squares += std::pow(floored_gap(means.reference[i], run[i], floor), 2);
    const double spread = std::sqrt(squares / static_cast<double>(curves.references.size() - 1));
    spreads[i] = std::isfinite(spread) ? spread : 0;
  }
  // A few references may happen to cross at one point, so their usual spread holds everywhere.
  const double usual = median(spreads);
  for (size_t i = 0; i < gaps.size(); ++i)
    margins[i] = std::max(margin, kDeviations * std::max(spreads[i], usual));
}

std::optional<size_t> Gaps::first_excess() const {
  for (size_t i = 0; i < gaps.size(); ++i) {
    if (exceeds(i)) return i;
  }
  return std::nullopt;
}

size_t Gaps::worst() const {
  size_t worst = 0;
  for (size_t i = 1; i < gaps.size(); ++i) {
    if (gaps[i] * margins[worst] > gaps[worst] * margins[i]) worst = i;
  }
  return worst;
}

}  // namespace accelbench
