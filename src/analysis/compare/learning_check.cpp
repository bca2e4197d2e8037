#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/compare/checks.hpp"
#include "analysis/compare/gaps.hpp"
#include "util/text.hpp"

namespace accelbench {

Check check_reference_learned(const RunFile& reference, const SharedCurves& curves, double margin,
                              const CompareSettings& settings) {
  const Curves& loss = curves.loss;
  const auto window_of = [&](size_t points) { return std::clamp<size_t>(points / 2, 1, settings.window); };
  const size_t window = window_of(loss.steps.size());
  const double floor = loss_floor(loss);
  const Gaps end(
      loss.transformed({0}, [&](std::span<const double> run) { return std::vector{mean(run.last(window))}; }),
      margin, floor);
  double first = mean(std::span<const double>(loss.means().reference).first(window));
  // The first evaluation may come after most of the learning, which the training loss shows.
  if (const std::span<const double> own = reference.log.train_loss.values;
      curves.loss_is_evaluation && !own.empty())
    first = std::max(first, mean(own.first(window_of(own.size()))));

  const double last = end.means.reference[0];
  const double fall = floored_gap(first, last, floor);
  const std::string change =
      fmt::format("the reference's loss {} by {}", last > first ? "rose" : "fell", gap_text(fall));
  if (last < first && fall >= end.margins[0]) return {"Learning", Outcome::pass, change};
  return {"Learning", Outcome::inconclusive,
          fmt::format("{}{}, so a frozen model would pass too. Train longer, faster or on learnable data, or "
                      "judge the final loss alone with --final-loss-only",
                      change, end.margins[0] > margin ? ", less than the references' spread" : "")};
}

}  // namespace accelbench
