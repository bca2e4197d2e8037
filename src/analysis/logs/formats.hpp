// One reader a format. Each adds points in the file's order, repeats and all, and adds none to a log that is
// not of its format. They throw BadInput for one that is, but is damaged.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/logs/training_log.hpp"

namespace accelbench {

struct ConsoleFormat;

/// Every figure of a log that names them, in the file's order.
using NamedSeries = std::map<std::string, Series, std::less<>>;

void read_trainer_state(std::string_view text, TrainingLog& log);
void read_mllog(std::string_view text, TrainingLog& log);
void read_console_log(const ConsoleFormat& format, std::string_view text, TrainingLog& log);
void read_with_pattern(const std::string& pattern, std::string_view text, TrainingLog& log);
/// Python's dicts, among progress bars.
void read_trainer_console(std::string_view text, const std::string& column, TrainingLog& log);
/// An object a line.
void read_json_lines(std::string_view text, const std::string& column, TrainingLog& log);
/// A list of objects, TensorBoard's export, or Megatron's golden values.
void read_json_document(std::string_view text, const std::string& column, TrainingLog& log);
/// One file of MLflow's store, whose name is its metric's.
void read_mlflow_metric(std::string_view text, const std::string& column, TrainingLog& log);
/// CSV, TSV, or columns set apart by spaces.
void read_table(std::string_view text, const std::string& column, TrainingLog& log);

/// Whether the first line is a whole JSON object, and more lines follow.
bool starts_as_json_lines(std::string_view text);
/// Empty unless every line has a time, a value and a step.
Series mlflow_series(std::string_view text);
bool is_event_file(std::string_view bytes);
/// Adds the scalars of one TensorBoard event file, which `name` names in messages.
void read_events(std::string_view bytes, const std::string& name, NamedSeries& all, TrainingLog& log);

/// Takes the curves and speeds by their names, as from a table's columns. `label` names the metric of a
/// series that is only called Value.
void take_named_series(const NamedSeries& all, const std::string& column, TrainingLog& log,
                       std::string_view label = "");
/// The series `name`, which is added if it is new.
Series& named_series(NamedSeries& all, std::string_view name, const TrainingLog& log);
/// Call it once the log has its training losses. It reads only series that are needed for a speed.
void add_named_speeds(const NamedSeries& all, TrainingLog& log);
bool is_needed_for_speed(std::string_view name);

/// Makes what a reader added into a log: resolves repeats, and infers how it counts if the format did not
/// say.
TrainingLog finished_log(TrainingLog log);
/// Sorts what a reader added, and leaves one value a step. Throws BadInput if the log holds several runs.
void resolve_repeated_steps(TrainingLog& log);

void note_early_end(TrainingLog& log, std::string how);
void note_early_end(TrainingLog& log, int64_t steps_done, int64_t total_steps);
/// A run is finished if no further loss was due before its last step.
void note_progress(TrainingLog& log, int64_t steps_done, int64_t total_steps);

/// Training and evaluation losses together.
size_t count_losses(const TrainingLog& log);

/// Tools that rewrite JSON turn a NaN into null, or into a string.
std::optional<double> logged_number(const nlohmann::ordered_json& value);

/// `value` as a step, if it is a whole number of 0 or more.
std::optional<int64_t> whole_step(std::optional<double> value);

/// The Trainer's second evaluation at a step is of the best checkpoint, loaded again, and is left out.
void add_trainer_evaluation(Series& series, int64_t step, double value);

/// The series of the score `name`, which is added if it is new.
Series& score_series(TrainingLog& log, std::string_view name);

}  // namespace accelbench
