// What Megatron prints while it trains, among any other output.
#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/logs/ending.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/lines.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Megatron lists its arguments at the start, as "  name ........ value".
void read_megatron_arguments(std::string_view text, TrainingLog& log) {
  for (const char* name : {"clip_grad", "global_batch_size", "hidden_size", "lr", "num_layers", "seq_length",
                           "train_iters", "weight_decay"}) {
    for_each_line_with(text, fmt::format(" {} ...", name),
                       [&](std::string_view line, size_t) { log.recipe[name] = word_after(line, ".. "); });
  }
}

/// The errors with which a rank stops, such as "Rank 0: found NaN in local grad norm". The last comes first.
std::vector<std::string_view> find_nan_errors(std::string_view text) {
  std::vector<std::string_view> errors;
  for_each_line_with(text, " in local ", [&](std::string_view line, size_t at) {
    const std::string_view before = line.substr(0, at);
    // Without a rank's number, it is a line of source code.
    if ((before.ends_with("found NaN") || before.ends_with("found Inf")) &&
        parse_integer(word_after(lowercase(before), "rank ").substr(0, 1)))
      errors.push_back(line);
  });
  std::ranges::reverse(errors);
  return errors;
}

class MegatronProgress {
 public:
  MegatronProgress(std::string_view text, TrainingLog& log) : log_(log), errors_(find_nan_errors(text)) {}

  void read(std::string_view line, int64_t step) {
    const std::optional<double> loss = number_after(line, "| lm loss:");
    const std::optional<double> nan_steps = number_after(line, "number of nan iterations:");
    if (!loss && !nan_steps) return;
    while (!errors_.empty() && errors_.back().data() < line.data()) take_error();
    if (last_.done() > 0 && step > last_.done() + 1) log_.averages_between_logs = true;
    last_.see(step, whole_step(total_after(line, "iteration ")));
    if (const auto norm = number_after(line, "grad norm:")) log_.grad_norm.add(step, *norm);

    const bool has_skipped = number_after(line, "number of skipped iterations:") > 0;
    if (has_skipped && lines_with_skips_++ == 0) first_skip_ = step;
    // Megatron leaves a NaN loss out of the line, and counts it only where it also skipped the step.
    if (nan_steps > 0 || (!loss && !has_skipped)) {
      log_.train_loss.add(step, kNan);
    } else if (loss) {
      log_.train_loss.add(step, *loss);
    }
    if (loss) {
      skipped_at_end_.clear();
    } else {
      skipped_at_end_.push_back(step);
    }
  }

  void finish() {
    last_.note_ending(log_);
    if (!errors_.empty() && log_.early_end.empty())
      note_early_end(log_, fmt::format("it stops with an error after step {}", last_.done()));
    while (!errors_.empty()) take_error();
    // A loss scale that overflows now and then is normal. One that never recovers is a divergence.
    if (skipped_at_end_.size() > 1) log_.train_loss.add(skipped_at_end_.front(), kNan);
    if (lines_with_skips_ == 0) return;
    log_.notes.push_back(
        fmt::format("lines with steps skipped for gradients that overflowed: {}, from step {}",
                    lines_with_skips_, first_skip_));
  }

 private:
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

  /// The step that fails gets no line of its own, and older versions do not name it.
  void take_error() {
    const std::string_view error = errors_.back();
    errors_.pop_back();
    const int64_t named = whole_step(number_after(error, "iteration ")).value_or(0);
    (contains(error, "local grad") ? log_.grad_norm : log_.train_loss)
        .add(std::max(named, last_.done() + 1), kNan);
  }

  TrainingLog& log_;
  std::vector<std::string_view> errors_;
  LastStep last_;
  size_t lines_with_skips_ = 0;
  int64_t first_skip_ = 0;
  std::vector<int64_t> skipped_at_end_;
};

}  // namespace

void read_megatron_log(std::string_view text, TrainingLog& log) {
  if (!contains(text, "lm loss")) return;
  log.format = "Megatron log";
  log.first_step = 1;
  MegatronProgress progress(text, log);
  read_megatron_arguments(text.substr(0, find_text(text, "| lm loss")), log);
  for_each_line_with(text, "iteration ", [&](std::string_view line, size_t at) {
    const std::optional<int64_t> step = whole_step(number_after(line.substr(at), "iteration "));
    if (!step) return;
    if (!line.substr(0, at).ends_with("loss at ")) return progress.read(line, *step);
    // The last evaluation is repeated "on validation set" and "on test set", with other samples.
    const std::optional<double> loss = number_after(line, "lm loss value:");
    if (loss && !(contains(line, " set |") && std::isfinite(*loss))) log.eval_loss.add(*step, *loss);
  });
  progress.finish();
}

}  // namespace accelbench
