// One reader a format. Each adds points in the file's order, repeats and all, and adds none to a log that is
// not of its format. They throw BadInput for one that is, but is damaged.
#pragma once

#include "analysis/logs/training_log.hpp"

namespace accelbench {

void read_trainer_state(std::string_view text, TrainingLog& log);
void read_mllog(std::string_view text, TrainingLog& log);
void read_megatron_log(std::string_view text, TrainingLog& log);
/// Lines of "step: N ... loss: X", as torchtitan, NeMo and many scripts print.
void read_step_lines(std::string_view text, TrainingLog& log);
/// CSV, TSV, or columns set apart by spaces.
void read_table(std::string_view text, const std::string& column, TrainingLog& log);

/// Sorts what a reader added, and leaves one value a step. Throws BadInput if the log holds several runs.
void settle_repeats(TrainingLog& log);

/// `value` as a step, if it is a whole number of 0 or more.
std::optional<int64_t> whole_step(std::optional<double> value);

/// The series of the score `name`, which is added if it is new.
Series& score_series(TrainingLog& log, std::string_view name);

}  // namespace accelbench
