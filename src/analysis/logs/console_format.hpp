// The formats of console output. To add one, give it a row in console_formats.cpp, a sample in
// tests/fuzz/seeds/logs/console-NAME (its lines, a line of %%, then a CSV of its points), and a row in
// docs/logs.md.
#pragma once

#include <deque>
#include <utility>

#include "analysis/logs/pattern.hpp"
#include "analysis/logs/training_log.hpp"

namespace accelbench {

/// What one line says of a step.
struct ConsoleLine {
  std::string_view text;
  int64_t step = 0;
  std::optional<int64_t> total_steps;
  std::optional<double> epoch;
  std::optional<double> loss;
  std::optional<double> grad_norm;
  std::optional<double> eval_loss;
  std::optional<double> speed;
  std::optional<double> batch_size;
  std::vector<std::pair<std::string_view, double>> scores;
  /// Whether the line reports a training step, which one that was skipped may do without a loss.
  bool is_training = false;
};
using ConsoleLines = std::deque<ConsoleLine>;

/// Each pattern matches the label before a number. Only `name` and `step` are required.
struct ConsoleFormat {
  const char* name;
  /// Plain texts that every log of this format contains.
  std::vector<std::string_view> signature;

  /// Lines without it are passed over. A total may follow the step, as in "6/50".
  Pattern step;
  /// Without it, losses and scores are told apart by their labels, as a table's columns are by their names.
  Pattern loss;
  Pattern grad_norm;
  Pattern eval_loss;
  /// Marks a line whose loss is an evaluation's.
  Pattern evaluation_line;
  Pattern epoch;
  /// The number that the run's last step will have.
  Pattern last_step;
  /// The number of steps, on a line of its own.
  Pattern announced_steps;

  /// The figure that `measure` describes.
  Pattern speed;
  const SpeedMeasure* measure = nullptr;
  /// A plain text without which `speed` is some other script's figure, of unknown meaning.
  std::string_view speed_signature;
  /// The samples in a step, where `speed` is Megatron's.
  Pattern batch_size;

  int64_t first_step = 1;
  /// What to add to the step on an evaluation's line, to get the steps done before it.
  int64_t evaluation_offset = 0;
  /// Whether the losses and the norm may come before the step on a line.
  bool has_figures_before_step = false;
  /// Whether a loss is the mean of the steps since the previous line.
  bool logs_means = false;
  /// Whether each line gives the latest evaluation again.
  bool repeats_evaluation = false;
  /// For what patterns cannot say. It sees every line that has a step, before any is added to the log.
  void (*amend)(std::string_view text, ConsoleLines& lines, TrainingLog& log) = nullptr;
};

/// In the order in which they are tried.
const std::vector<ConsoleFormat>& console_formats();

/// `rest` is the part of the line after the label of its step.
std::optional<ConsoleLine> parse_console_line(const ConsoleFormat& format, std::string_view text,
                                              std::string_view rest);

/// Adds the curves and speeds of `lines`, which are in `text`.
void add_console_lines(const ConsoleFormat& format, std::string_view text, ConsoleLines lines,
                       TrainingLog& log);

/// Reads Megatron's arguments, and the signs by which it shows a NaN, since it never prints a NaN loss.
void amend_megatron_log(std::string_view text, ConsoleLines& lines, TrainingLog& log);
/// Drops the lines of pipeline stages that compute no loss. Throws BadInput if no others are left.
void drop_stages_without_loss(std::string_view text, ConsoleLines& lines, TrainingLog& log);

}  // namespace accelbench
