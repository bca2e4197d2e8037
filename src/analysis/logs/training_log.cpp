#include "analysis/logs/training_log.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/console_format.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/table_layout.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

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

/// The first format, other than a table, in which `text` holds a loss.
std::optional<TrainingLog> read_tool_output(std::string_view text, const std::string& name) {
  // A log copied from a web page has no-break spaces. A table keeps them, since they may group digits.
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const std::string respaced =
      text.find(kNoBreakSpace) == std::string_view::npos ? "" : replaced(text, kNoBreakSpace, " ");
  const std::string_view plain = respaced.empty() ? text : respaced;
  for (const auto read : {read_trainer_state, read_mllog}) {
    TrainingLog log{.name = name};
    read(plain, log);
    if (count_losses(log) > 0) return log;
  }
  for (const ConsoleFormat& format : console_formats()) {
    TrainingLog log{.name = name};
    read_console_log(format, plain, log);
    const size_t losses = count_losses(log);
    // Losses that are known only by their labels may be remarks above a table.
    if (losses > 0 && !(format.loss.empty() && is_table_with_titles(text, losses))) return log;
  }
  return std::nullopt;
}

}  // namespace

void note_early_end(TrainingLog& log, std::string how) {
  log.is_finished = false;
  log.early_end = std::move(how);
}

void note_early_end(TrainingLog& log, int64_t steps_done, int64_t total_steps) {
  note_early_end(log, fmt::format("it ends at step {} of {}", steps_done, total_steps));
}

size_t count_losses(const TrainingLog& log) {
  return log.train_loss.steps.size() + log.eval_loss.steps.size();
}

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

  if (std::optional<TrainingLog> log = read_tool_output(text, name)) {
    resolve_repeated_steps(*log);
    return std::move(*log);
  }
  TrainingLog log{.name = name};
  read_table(text, column, log);
  if (count_losses(log) == 0) {
    std::vector<std::string> formats{"MLPerf log"};
    for (const ConsoleFormat& format : console_formats()) formats.emplace_back(format.name);
    throw BadInput(
        fmt::format("{}: found no losses. Give a result, a trainer_state.json, a table with a step column "
                    "and a loss column, or one of these: {}",
                    name, join(formats)));
  }
  resolve_repeated_steps(log);
  infer_first_step(log);
  return log;
}

}  // namespace accelbench
