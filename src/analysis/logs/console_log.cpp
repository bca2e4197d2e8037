// A console's lines, made into curves.
#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/console_format.hpp"
#include "analysis/logs/epochs.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

bool is_negative_whole(std::optional<double> loss) { return loss && *loss < 0 && whole_step(-*loss); }

/// Whether training lines give the last evaluation again, rather than a new one each.
bool carries_evaluations(const ConsoleLines& lines) {
  size_t with_evaluation = 0;
  size_t repeats = 0;
  bool has_changed = false;
  const ConsoleLine* earlier = nullptr;
  for (const ConsoleLine& line : lines) {
    if (!line.loss || (earlier != nullptr && earlier->step == line.step)) continue;
    if (earlier != nullptr && line.eval_loss) {
      ++with_evaluation;
      repeats += earlier->eval_loss == line.eval_loss ? 1 : 0;
      has_changed = has_changed || earlier->eval_loss != line.eval_loss;
    }
    earlier = &line;
  }
  return has_changed && 2 * repeats > with_evaluation;
}

/// Leaves each evaluation on the line where it first shows.
void drop_carried_evaluations(ConsoleLines& lines) {
  // A log that starts midway may start with an evaluation of some earlier step.
  std::optional<double> carried = lines.front().step > 1 ? lines.front().eval_loss : std::nullopt;
  for (ConsoleLine& line : lines) {
    if (!line.loss || !line.eval_loss) continue;
    const bool is_new = std::exchange(carried, line.eval_loss) != line.eval_loss;
    if (is_new || !std::isfinite(*line.eval_loss)) continue;
    line.eval_loss.reset();
    line.scores.clear();
  }
}

/// Numbers the steps through the whole run, if they start again with each epoch.
void number_through_epochs(ConsoleLines& lines, TrainingLog& log) {
  EpochNumbering epochs;
  std::optional<double> epoch;
  for (ConsoleLine& line : lines) {
    if (line.epoch) epoch = line.epoch;
    line.epoch = epoch;
    if (line.loss) epochs.see(epoch, line.step);
    if (line.loss && line.step == 0) log.first_step = 0;
  }
  epochs.settle(log);
  if (!epochs.restarts()) return;
  for (ConsoleLine& line : lines) {
    line.step = epochs.step_in_run(line.epoch, line.step);
    line.total_steps.reset();
  }
}

/// Reads the logging interval. A run is finished if no further line was due before its last step.
void read_progress(const ConsoleFormat& format, std::string_view text, const ConsoleLines& lines,
                   TrainingLog& log) {
  std::optional<int64_t> total;
  format.announced_steps.for_each_line(
      text, [&](std::string_view, std::string_view rest) { total = whole_step(leading_number(rest)); });
  int64_t done = 0;
  int64_t interval = 1;
  for (const ConsoleLine& line : lines) {
    if (!line.is_training) continue;
    const int64_t earlier = std::exchange(done, line.step + 1 - *log.first_step);
    // The first step gets a line whatever the interval is: 1, 10, 20, ...
    if (earlier > 0 && done > earlier) interval = earlier == 1 && done > 2 ? done : done - earlier;
    if (format.logs_means && interval > 1) log.averages_between_logs = true;
    if (line.total_steps) total = line.total_steps;
  }
  // A total that the steps pass was that of something else, such as one epoch.
  if (done == 0 || !total || done > *total) return;
  log.is_finished = log.early_end.empty();
  if (done + interval <= *total) note_early_end(log, done, *total);
}

void read_speeds(const ConsoleFormat& format, std::string_view text, const ConsoleLines& lines,
                 TrainingLog& log) {
  if (format.measure == nullptr || !contains(text, format.speed_signature)) return;
  std::vector<double> figures;
  std::vector<double> samples_per_s;
  std::optional<int64_t> earlier;
  for (const ConsoleLine& line : lines) {
    // Other ranks' lines for a step are no further measurements.
    if (!line.loss || !line.speed || std::exchange(earlier, line.step) == line.step) continue;
    figures.push_back(*line.speed);
    if (line.batch_size)
      samples_per_s.push_back(*line.batch_size / *line.speed / format.measure->seconds_per_unit);
  }
  add_speed(log.speeds, measures::kMegatronSamples, samples_per_s);
  add_speed(log.speeds, *format.measure, figures);
}

}  // namespace

// A pipeline stage that computes no loss prints -1, or a multiple of it, from the first step on and beside
// the stage that does. Any other negative loss is the run's own.
void drop_stages_without_loss(std::string_view, ConsoleLines& lines, TrainingLog& log) {
  std::optional<double> stand_in;
  const ConsoleLine* earlier = nullptr;
  for (const ConsoleLine& line : lines) {
    if (!line.loss) continue;
    if (earlier == nullptr || (earlier->step == line.step && earlier->loss != line.loss)) {
      if (is_negative_whole(line.loss)) stand_in = line.loss;
      if (earlier != nullptr && is_negative_whole(earlier->loss)) stand_in = earlier->loss;
    }
    if (stand_in) break;
    earlier = &line;
  }
  if (!stand_in) return;
  std::erase_if(lines, [&](const ConsoleLine& line) {
    return line.loss ? line.loss == stand_in : is_negative_whole(line.eval_loss);
  });
  if (std::ranges::any_of(lines, &ConsoleLine::is_training)) return;
  throw BadInput(
      fmt::format("{}: every loss is {:g}, which is what a pipeline stage that computes no loss prints; log "
                  "a rank of the last stage (in torchtitan, set LOG_RANK)",
                  log.name, *stand_in));
}

void read_console_log(const ConsoleFormat& format, std::string_view text, TrainingLog& log) {
  if (!std::ranges::all_of(format.signature, [&](std::string_view part) { return contains(text, part); }))
    return;
  ConsoleLines lines;
  format.step.for_each_line(text, [&](std::string_view line, std::string_view rest) {
    if (auto parsed = parse_console_line(format, line, rest)) lines.push_back(std::move(*parsed));
  });
  add_console_lines(format, text, std::move(lines), log);
}

void add_console_lines(const ConsoleFormat& format, std::string_view text, ConsoleLines lines,
                       TrainingLog& log) {
  log.format = format.name;
  log.first_step = format.first_step;
  if (format.amend != nullptr) format.amend(text, lines, log);
  std::erase_if(lines, [](const ConsoleLine& line) {
    return !line.is_training && !line.eval_loss && line.scores.empty();
  });
  if (lines.empty()) return;
  if (format.repeats_evaluation || carries_evaluations(lines)) drop_carried_evaluations(lines);
  number_through_epochs(lines, log);
  for (const ConsoleLine& line : lines) {
    if (line.loss) log.train_loss.add(line.step, *line.loss);
    if (line.is_training && line.grad_norm) log.grad_norm.add(line.step, *line.grad_norm);
    if (line.eval_loss) log.eval_loss.add(line.step, *line.eval_loss);
    for (const auto& [name, value] : line.scores) score_series(log, name).add(line.step, value);
  }
  read_progress(format, text, lines, log);
  read_speeds(format, text, lines, log);
}

}  // namespace accelbench
