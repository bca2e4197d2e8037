#include <algorithm>
#include <cmath>

#include "analysis/compare/forms.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string plot_curves(const Comparison& comparison) {
  constexpr int kRows = 10;
  constexpr int kColumns = 64;
  constexpr int kLabelWidth = 9;
  const PairedSeries& curves = comparison.curves;
  if (curves.steps.size() < 2) return "";
  const double top = std::max(std::ranges::max(curves.reference), std::ranges::max(curves.candidate));
  const double bottom = std::min(std::ranges::min(curves.reference), std::ranges::min(curves.candidate));
  const auto cell = [](double offset, double extent, int cells) {
    return extent > 0 && std::isfinite(extent) ? std::lround(offset / extent * (cells - 1)) : 0;
  };

  // Every point is drawn, so that a spike of one step shows in a curve of a million.
  std::vector<std::string> grid(kRows, std::string(kColumns, ' '));
  for (size_t i = 0; i < curves.steps.size(); ++i) {
    const auto column = cell(static_cast<double>(curves.steps[i] - curves.steps.front()),
                             static_cast<double>(curves.steps.back() - curves.steps.front()), kColumns);
    for (const auto& [value, mark] : {std::pair(curves.reference[i], 'r'), {curves.candidate[i], 'c'}}) {
      char& drawn = grid[cell(top - value, top - bottom, kRows)][column];
      drawn = drawn == ' ' || drawn == mark ? mark : '*';
    }
  }

  std::string text =
      fmt::format("{} by {} (r reference, c candidate, * both)\n", comparison.curve_name, comparison.unit);
  for (int row = 0; row < kRows; ++row) {
    const std::string label = row == 0 ? significant(top, 4) : row == kRows - 1 ? significant(bottom, 4) : "";
    text += fmt::format("{:>{}} |{}\n", label, kLabelWidth,
                        grid[row].substr(0, grid[row].find_last_not_of(' ') + 1));
  }
  return text + fmt::format("{:{}}{:<{}}{:>{}}\n", "", kLabelWidth + 2, curves.steps.front(), kColumns / 2,
                            curves.steps.back(), kColumns / 2);
}

}  // namespace accelbench
