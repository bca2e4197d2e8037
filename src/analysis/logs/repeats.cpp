// Steps that a log gives more than once: the lines of several ranks, or a run that was resumed.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Sorts by step, and returns the first step at which a value was replaced. A repeat with the same value is
/// another rank's line. One with another value is a resumed run, which replaces all that the file said
/// earlier of that step and later ones. A value that is not finite stands, whichever rank or attempt had it.
std::optional<int64_t> put_in_order(Series& series) {
  if (std::ranges::adjacent_find(series.steps, std::greater_equal()) == series.steps.end())
    return std::nullopt;
  std::vector<size_t> order(series.steps.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t position) { return series.steps[position]; });

  Series ordered;
  std::optional<int64_t> first_replaced;
  size_t resumed_at = 0;
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    const int64_t step = series.steps[*first];
    end = std::find_if(first, order.end(), [&](size_t at) { return series.steps[at] != step; });
    const size_t latest = *(end - 1);
    const auto bad = std::find_if(first, end, [&](size_t at) { return !std::isfinite(series.values[at]); });
    if (bad != end) {
      ordered.add(step, series.values[*bad]);
    } else if (latest >= resumed_at) {
      ordered.add(step, series.values[latest]);
      if (std::all_of(first, end, [&](size_t at) { return series.values[at] == series.values[latest]; }))
        continue;
      first_replaced = first_replaced.value_or(step);
      resumed_at = latest;
    }
  }
  series = std::move(ordered);
  return first_replaced;
}

}  // namespace

void resolve_repeated_steps(TrainingLog& log) {
  const Series* leading = log.train_loss.empty() ? &log.eval_loss : &log.train_loss;
  bool is_resumed = false;
  for (Series* series : {&log.train_loss, &log.eval_loss, &log.grad_norm}) {
    const std::optional<int64_t> replaced = put_in_order(*series);
    if (!replaced || std::exchange(is_resumed, true)) continue;
    const std::string place = fmt::format("{} {}", log.unit, *replaced);
    // A resumed run carries on from some step. Here nothing of the first would be left.
    if (*replaced == series->steps.front() && (series == leading || log.has_columns)) {
      throw BadInput(
          fmt::format("{}: {} appears again with another value, so the file holds several runs, ranks or "
                      "metrics; give each a {}file of its own",
                      log.name, place, log.has_columns ? "column or a " : ""));
    }
    log.notes.push_back("the run was resumed at " + place +
                        "; the later values are used, but any NaN stands");
  }
  for (auto& [name, series] : log.scores) put_in_order(series);
}

}  // namespace accelbench
