#include "analysis/logs/training_log.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/table_layout.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

size_t count_losses(const TrainingLog& log) {
  return log.train_loss.steps.size() + log.eval_loss.steps.size();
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
    for (auto& [name, series] : log.scores) {
      for (int64_t& step : series.steps) ++step;
    }
  } else if (steps[0] <= 1 || steps[0] == interval) {
    log.first_step = std::min<int64_t>(steps[0], 1);
  }
}

}  // namespace

std::optional<int64_t> whole_step(std::optional<double> value) {
  if (!value || !(*value >= 0 && *value < 1e15) || *value != std::floor(*value)) return std::nullopt;
  return static_cast<int64_t>(*value);
}

Series& score_series(TrainingLog& log, std::string_view name) {
  Series& series = log.scores[std::string(name)];
  if (log.scores.size() > limits::kLogColumns)
    limits::refuse_count(log.name, "the number of scores", limits::kLogColumns);
  return series;
}

TrainingLog read_training_log(std::string_view text, const std::string& name, const std::string& column) {
  if (trimmed(text).empty()) throw BadInput(name + ": it is empty");
  if (text.starts_with("PK\x03\x04")) throw BadInput(name + ": it is a workbook or a zip; save it as CSV");
  if (contains(text.substr(0, 100), "brain.Event"))
    throw BadInput(name + ": it is a TensorBoard event file; download the loss from TensorBoard as CSV");

  // A log copied from a web page has no-break spaces. A table keeps them, since they may group digits.
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const std::string respaced = contains(text, kNoBreakSpace) ? replaced(text, kNoBreakSpace, " ") : "";
  for (const auto read : {read_trainer_state, read_mllog, read_megatron_log, read_step_lines}) {
    TrainingLog log{.name = name};
    read(respaced.empty() ? text : respaced, log);
    if (count_losses(log) == 0) continue;
    if (read == read_step_lines && is_table_with_titles(text, count_losses(log))) break;
    settle_repeats(log);
    return log;
  }
  TrainingLog log{.name = name};
  read_table(text, column, log);
  if (count_losses(log) == 0) {
    throw BadInput(name +
                   ": found no losses. compare reads result files, trainer_state.json, torchtitan, NeMo, "
                   "Megatron and MLPerf logs, and tables with a step column and a loss column");
  }
  settle_repeats(log);
  infer_first_step(log);
  return log;
}

}  // namespace accelbench
