#include "analysis/logs/training_log.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

bool has_loss(const TrainingLog& log) { return !log.train_loss.empty() || !log.eval_loss.empty(); }

bool is_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// What was dropped because a later part of the file went over the same steps with other values.
struct Superseded {
  size_t count = 0;
  int64_t first_step = 0;
  std::optional<int64_t> non_finite_step;

  void add(int64_t step, double value) {
    if (count++ == 0) first_step = step;
    if (!non_finite_step && !std::isfinite(value)) non_finite_step = step;
  }
};

/// Where neighbours give one step, as ranks do, a value that is not finite stands for them all.
void spread_non_finite(Series& series) {
  for (size_t i = 1; i < series.steps.size(); ++i) {
    if (series.steps[i] == series.steps[i - 1] && !std::isfinite(series.values[i - 1]))
      series.values[i] = series.values[i - 1];
  }
}

/// Sorts by step. A repeat with the same value is another rank's line. One with another value is a resumed
/// run, which replaces all that the file said earlier of that step and later ones.
Superseded put_in_order(Series& series) {
  Superseded superseded;
  if (std::ranges::adjacent_find(series.steps, std::greater_equal()) == series.steps.end()) return superseded;
  spread_non_finite(series);
  std::vector<size_t> order(series.steps.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t position) { return series.steps[position]; });

  Series ordered;
  size_t resumed_at = 0;
  for (auto first = order.begin(); first != order.end();) {
    const int64_t step = series.steps[*first];
    const auto end = std::find_if(first, order.end(), [&](size_t at) { return series.steps[at] != step; });
    const size_t latest = *(end - 1);
    const bool is_abandoned = latest < resumed_at;
    for (; first != end; ++first) {
      if (!is_abandoned && is_same(series.values[*first], series.values[latest])) continue;
      superseded.add(step, series.values[*first]);
      resumed_at = std::max(resumed_at, latest);
    }
    if (!is_abandoned) ordered.add(step, series.values[latest]);
  }
  series = std::move(ordered);
  return superseded;
}

void settle_repeats(TrainingLog& log, bool is_table) {
  bool is_resume_noted = false;
  for (Series* series : {&log.train_loss, &log.eval_loss, &log.grad_norm}) {
    const Superseded superseded = put_in_order(*series);
    if (superseded.count == 0) continue;
    const std::string place = concat(log.unit, " ", superseded.first_step);
    if (is_table && superseded.first_step == series->steps.front()) {
      throw BadInput(concat(log.name, ": ", place,
                            " appears again with another value, so the table holds several runs or "
                            "metrics; give each a column or a file of its own"));
    }
    if (!std::exchange(is_resume_noted, true))
      log.notes.push_back("the run was resumed at " + place + "; the later values are used");
    if (superseded.non_finite_step) {
      log.notes.push_back(concat("before it was resumed, the run had a value that is not finite at ",
                                 log.unit, " ", *superseded.non_finite_step));
    }
  }
}

/// A table's first row is at the first step, or at the end of its first interval.
void infer_first_step(TrainingLog& log) {
  log.is_first_step_inferred = true;
  const std::vector<int64_t>& steps = log.train_loss.steps;
  if (steps.empty()) return;
  const int64_t interval = steps.size() > 1 ? steps[1] - steps[0] : 1;
  if (interval > 2 && steps[0] == interval - 1 && (steps.back() + 1) % interval == 0) {
    // As Lightning does: 49, 99, ... It gives an evaluation the number of the step before it.
    log.first_step = 0;
    for (int64_t& step : log.eval_loss.steps) ++step;
  } else if (steps[0] <= 1 || steps[0] == interval) {
    log.first_step = std::min<int64_t>(steps[0], 1);
  }
}

}  // namespace

std::optional<int64_t> whole_step(std::optional<double> value) {
  if (!value || !(*value >= 0 && *value < 1e15) || *value != std::floor(*value)) return std::nullopt;
  return static_cast<int64_t>(*value);
}

TrainingLog read_training_log(std::string_view text, const std::string& name, const std::string& column) {
  if (trimmed(text).empty()) throw BadInput(name + ": it is empty");
  if (text.starts_with("PK\x03\x04")) throw BadInput(name + ": it is a workbook or a zip; save it as CSV");
  if (contains(text.substr(0, 100), "brain.Event"))
    throw BadInput(name + ": it is a TensorBoard event file; download the loss from TensorBoard as CSV");

  for (const auto read : {read_trainer_state, read_mllog, read_megatron_log, read_torchtitan_log}) {
    TrainingLog log{.name = name};
    read(text, log);
    if (!has_loss(log)) continue;
    settle_repeats(log, false);
    return log;
  }
  TrainingLog log{.name = name};
  read_table(text, column, log);
  if (!has_loss(log)) {
    throw BadInput(name +
                   ": found no losses. compare reads result files, trainer_state.json, torchtitan, Megatron "
                   "and MLPerf logs, and tables with a step column and a loss column");
  }
  settle_repeats(log, true);
  infer_first_step(log);
  return log;
}

}  // namespace accelbench
