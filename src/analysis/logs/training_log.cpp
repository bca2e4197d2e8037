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
std::optional<TrainingLog> read_tool_output(std::string_view text, const std::string& name,
                                            const std::string& column, const std::string& pattern) {
  // A log copied from a web page has no-break spaces. A table keeps them, since they may group digits.
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const std::string respaced =
      text.find(kNoBreakSpace) == std::string_view::npos ? "" : replaced(text, kNoBreakSpace, " ");
  const std::string_view plain = respaced.empty() ? text : respaced;
  TrainingLog log;
  const auto finds_losses = [&](auto read, const auto&... arguments) {
    log = {.name = name};
    read(arguments..., log);
    return count_losses(log) > 0;
  };
  if (!pattern.empty() && finds_losses(read_with_pattern, pattern, plain)) return log;
  if (!starts_as_json_lines(plain) &&
      (finds_losses(read_trainer_state, plain) || finds_losses(read_json_document, plain, column)))
    return log;
  if (finds_losses(read_mllog, plain)) return log;
  for (const ConsoleFormat& format : console_formats()) {
    // Losses that are known only by their labels may be remarks above a table.
    if (finds_losses(read_console_log, format, plain) &&
        !(format.loss.empty() && is_table_with_titles(text, count_losses(log))))
      return log;
  }
  for (const auto read : {read_trainer_console, read_json_lines, read_mlflow_metric}) {
    if (finds_losses(read, plain, column)) return log;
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

void note_progress(TrainingLog& log, int64_t steps_done, int64_t total_steps) {
  const std::vector<int64_t>& steps = log.train_loss.steps;
  if (steps.empty() || steps_done > total_steps) return;
  const int64_t interval = std::max<int64_t>(steps.back() - (steps.size() > 1 ? steps.end()[-2] : 0), 1);
  log.is_finished = true;
  if (steps_done < total_steps && steps.back() + interval <= total_steps)
    note_early_end(log, steps_done, total_steps);
}

TrainingLog finished_log(TrainingLog log) {
  resolve_repeated_steps(log);
  if (!log.first_step) infer_first_step(log);
  return log;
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

TrainingLog read_training_log(std::string_view text, const std::string& name, const std::string& column,
                              const std::string& pattern) {
  if (trimmed(text).empty()) throw BadInput(name + ": it is empty");
  if (text.starts_with("PK\x03\x04")) throw BadInput(name + ": it is a workbook or a zip; save it as CSV");
  if (std::optional<TrainingLog> log = read_tool_output(text, name, column, pattern))
    return finished_log(std::move(*log));
  const std::string unmatched = name + ": --pattern matches no line that has a step and a loss";
  TrainingLog log{.name = name};
  try {
    read_table(text, column, log);
  } catch (const BadInput& error) {
    if (pattern.empty()) throw;
    throw BadInput(fmt::format("{}. As a table it is refused too: {}", unmatched, error.what()));
  }
  if (count_losses(log) > 0) return finished_log(std::move(log));
  if (!pattern.empty()) throw BadInput(unmatched);
  std::vector<std::string> formats{"Trainer log", "MLPerf log"};
  for (const ConsoleFormat& format : console_formats()) formats.emplace_back(format.name);
  throw BadInput(fmt::format(
      "{}: found no losses. Give a result, a trainer_state.json, a TensorBoard event file, a table or JSON "
      "Lines with a step and a loss, or one of these: {}. For other lines, give compare a --pattern",
      name, join(formats)));
}

}  // namespace accelbench
