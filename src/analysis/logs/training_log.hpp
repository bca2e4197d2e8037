// A run's curves, whichever tool recorded them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/logs/speeds.hpp"

namespace accelbench {

/// Steps ascend, and none repeats. A value may be NaN or infinite.
struct Series {
  std::vector<int64_t> steps;
  std::vector<double> values;

  bool empty() const { return steps.empty(); }
  void add(int64_t step, double value) {
    steps.push_back(step);
    values.push_back(value);
  }
};

struct TrainingLog {
  std::string name;           ///< for messages: the file, and the column where one was chosen
  std::string format;         ///< for people, such as "Megatron log"
  std::string unit = "step";  ///< what the steps count: "step" or "sample"
  std::optional<int64_t> samples_per_step;
  /// The number that this log gives to the first training step, where that is known: 0 or 1.
  std::optional<int64_t> first_step;
  /// Whether `first_step` comes from a table's first rows, rather than from the format.
  bool is_first_step_inferred = false;
  /// Whether a training loss is the mean of the steps since the last one, rather than one step's.
  bool averages_between_logs = false;
  /// If the steps start again with each epoch, what was added to those of each.
  std::vector<int64_t> epoch_offsets;
  /// Whether an epoch may have run on past its last logged step, so that those offsets are guesses.
  bool are_epoch_offsets_guessed = false;

  Series train_loss;
  Series grad_norm;
  Series eval_loss;  ///< by the steps done before it, whatever `first_step` is
  /// Other evaluation figures, by the log's own names, such as eval_bleu. Their steps are as `eval_loss`'s.
  std::map<std::string, Series> scores;

  /// The best known first.
  std::vector<LoggedSpeed> speeds;

  /// Whether the log itself says that the run reached its last step or its target, or that it did not.
  std::optional<bool> is_finished;
  /// If it did not, how that shows, such as "it ends at step 6 of 50".
  std::string early_end;
  /// Whether the run ended on reaching a target, as MLPerf's do, so that its length says nothing against it.
  bool has_reached_target = false;

  bool has_columns = false;  ///< so that --column applies
  bool has_matched_pattern = false;

  /// What the log says of its recipe, such as its batch size or learning rate. Never its seed.
  std::map<std::string, std::string> recipe;
  /// What the reader had to assume or repair, as warnings for the user.
  std::vector<std::string> notes;
};

/// Detects the format of UTF-8 `text`. `column` chooses among a table's losses, and may be empty.
/// A `pattern` is tried before any format. Throws BadInput, naming the cause, unless it finds a training or
/// an evaluation loss.
TrainingLog read_training_log(std::string_view text, const std::string& name, const std::string& column,
                              const std::string& pattern = "");

/// Why a user's regular expression cannot serve as a pattern, or nothing.
std::string pattern_refusal(const std::string& pattern);

}  // namespace accelbench
