// What torchtitan, NeMo and many scripts print while they train, among any other output.
#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "accelbench/error.hpp"
#include "analysis/logs/ending.hpp"
#include "analysis/logs/epochs.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/lines.hpp"
#include "analysis/logs/step_line.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using StepLines = std::deque<StepLine>;

bool is_negative_whole(std::optional<double> loss) { return loss < 0 && whole_step(-*loss); }

/// A pipeline stage that computes no loss prints -1, or a multiple of it, from the first step on and beside
/// the stage that does. Any other negative loss is the run's own.
void drop_stages_without_loss(StepLines& lines, const std::string& name) {
  std::optional<double> stand_in;
  const StepLine* earlier = nullptr;
  for (const StepLine& line : lines) {
    if (!line.loss) continue;
    if (earlier == nullptr || (earlier->step == line.step && earlier->loss != line.loss)) {
      if (is_negative_whole(line.loss)) stand_in = line.loss;
      if (earlier != nullptr && is_negative_whole(earlier->loss)) stand_in = earlier->loss;
    }
    if (stand_in) break;
    earlier = &line;
  }
  if (!stand_in) return;
  std::erase_if(lines, [&](const StepLine& line) {
    return line.loss ? line.loss == stand_in : is_negative_whole(line.eval_loss);
  });
  if (std::ranges::any_of(lines, [](const StepLine& line) { return line.loss.has_value(); })) return;
  throw BadInput(
      fmt::format("{}: every loss is {:g}, as a pipeline stage that computes none prints; log the last "
                  "stage's rank (torchtitan's LOG_RANK)",
                  name, *stand_in));
}

/// Whether training lines give the last evaluation again, rather than a new one each.
bool carries_evaluations(const StepLines& lines) {
  size_t with_evaluation = 0;
  size_t repeats = 0;
  bool has_changed = false;
  const StepLine* earlier = nullptr;
  for (const StepLine& line : lines) {
    if (line.is_nemo) return true;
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
void drop_carried_evaluations(StepLines& lines) {
  // A log that starts midway may start with an evaluation of some earlier step.
  std::optional<double> carried = lines.front().step > 1 ? lines.front().eval_loss : std::nullopt;
  for (StepLine& line : lines) {
    if (!line.loss || !line.eval_loss) continue;
    const bool is_new = std::exchange(carried, line.eval_loss) != line.eval_loss;
    if (is_new || !std::isfinite(*line.eval_loss)) continue;
    line.eval_loss.reset();
    line.scores.clear();
  }
}

/// torchtitan says "... global batch size 8, sequence length 2048, total steps 100 (warmup 2)" as it starts.
std::optional<int64_t> announced_steps(std::string_view text) {
  std::optional<int64_t> steps;
  for_each_line_with(text, ", total steps ", [&](std::string_view line, size_t) {
    if (contains(line, "batch size")) steps = whole_step(number_after(line, ", total steps "));
  });
  return steps;
}

}  // namespace

void read_step_lines(std::string_view text, TrainingLog& log) {
  StepLines lines;
  for_each_line_with(text, "step:", [&](std::string_view line, size_t at) {
    if (std::optional<StepLine> found = parse_step_line(line, at)) lines.push_back(std::move(*found));
  });
  if (lines.empty()) return;
  drop_stages_without_loss(lines, log.name);
  if (carries_evaluations(lines)) drop_carried_evaluations(lines);

  const bool is_nemo = std::ranges::any_of(lines, &StepLine::is_nemo);
  log.format = is_nemo ? "NeMo log" : "torchtitan log";
  log.first_step = is_nemo ? 0 : 1;
  EpochNumbering epochs;
  std::optional<double> epoch;
  for (StepLine& line : lines) {
    if (line.epoch) epoch = line.epoch;
    line.epoch = epoch;
    if (line.loss) epochs.see(epoch, line.step);
    if (line.loss && line.step == 0) log.first_step = 0;
  }
  epochs.settle(log);

  LastStep last;
  last.see(0, announced_steps(text));
  for (const StepLine& line : lines) {
    const int64_t step = epochs.step_in_run(line.epoch, line.step);
    if (line.eval_loss) log.eval_loss.add(step, *line.eval_loss);
    for (const auto& [name, value] : line.scores) score_series(log, name).add(step, value);
    if (!line.loss) continue;
    log.train_loss.add(step, *line.loss);
    if (line.grad_norm) log.grad_norm.add(step, *line.grad_norm);
    last.see(step + 1 - *log.first_step, epochs.restarts() ? std::nullopt : line.planned_steps);
  }
  if (!log.train_loss.empty()) last.note_ending(log);
}

}  // namespace accelbench
