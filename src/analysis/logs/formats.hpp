// One reader a format. Each adds points in the file's order, repeats and all, and adds none to a log that is
// not of its format. They throw BadInput for one that is, but is damaged.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/logs/training_log.hpp"

namespace accelbench {

struct ConsoleFormat;

void read_trainer_state(std::string_view text, TrainingLog& log);
void read_mllog(std::string_view text, TrainingLog& log);
void read_console_log(const ConsoleFormat& format, std::string_view text, TrainingLog& log);
/// CSV, TSV, or columns set apart by spaces.
void read_table(std::string_view text, const std::string& column, TrainingLog& log);

/// Sorts what a reader added, and leaves one value a step. Throws BadInput if the log holds several runs.
void resolve_repeated_steps(TrainingLog& log);

void note_early_end(TrainingLog& log, std::string how);
void note_early_end(TrainingLog& log, int64_t steps_done, int64_t total_steps);

/// Training and evaluation losses together.
size_t count_losses(const TrainingLog& log);

/// Tools that rewrite JSON turn a NaN into null, or into a string.
std::optional<double> logged_number(const nlohmann::ordered_json& value);

/// `value` as a step, if it is a whole number of 0 or more.
std::optional<int64_t> whole_step(std::optional<double> value);

/// The series of the score `name`, which is added if it is new.
Series& score_series(TrainingLog& log, std::string_view name);

}  // namespace accelbench
