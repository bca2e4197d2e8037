// What Megatron's output shows beyond its losses and norms.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "analysis/logs/console_format.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Megatron lists its arguments before it trains, as "  name ........ value".
void read_megatron_arguments(std::string_view text, TrainingLog& log) {
  static const RE2 kArgument(
      " (clip_grad|global_batch_size|hidden_size|lr|num_layers|seq_length|train_iters|weight_decay) "
      R"(\.{3,} +([^\x00- |/]*))",
      RE2::Latin1);
  const std::string_view preamble = text.substr(0, find_text(text, "| lm loss"));
  re2::StringPiece rest(preamble.data(), preamble.size());
  for (std::string name, value; RE2::FindAndConsume(&rest, kArgument, &name, &value);)
    log.recipe[name] = value;
}

void read_skipped_steps(ConsoleLines& lines, TrainingLog& log) {
  const Pattern nan_count("number of nan iterations:");
  const Pattern skip_count("number of skipped iterations:");
  std::vector<int64_t> with_skips;
  std::vector<ConsoleLine*> without_loss_at_end;
  for (ConsoleLine& line : lines) {
    const std::optional<double> nan_steps = nan_count.number_in(line.text);
    line.is_training = line.loss || nan_steps;
    if (!line.is_training) continue;
    const bool has_skipped = skip_count.number_in(line.text) > 0;
    if (has_skipped) with_skips.push_back(line.step);
    without_loss_at_end.push_back(&line);
    if (line.loss) without_loss_at_end.clear();
    // Megatron leaves a NaN loss out of the line, and counts it only where it also skipped the step.
    if (nan_steps > 0 || (!line.loss && !has_skipped)) line.loss = NAN;
  }
  // A loss scale that overflows now and then is normal. One that never recovers is a divergence.
  if (without_loss_at_end.size() > 1) without_loss_at_end.front()->loss = NAN;
  if (with_skips.empty()) return;
  log.notes.push_back(fmt::format(
      "{} of its lines, from step {} on, count steps that were skipped because the gradients overflowed",
      with_skips.size(), with_skips.front()));
}

/// The errors with which a rank stops, such as "Rank 0: found NaN in local grad norm".
void read_nan_errors(std::string_view text, const ConsoleLines& lines, TrainingLog& log) {
  // Without a rank's number, it is a line of source code.
  static const Pattern kError(R"((?i:rank)\s+\d.*found (NaN|Inf) in local )");
  auto next = lines.begin();
  int64_t steps_done = 0;
  bool has_error = false;
  Pattern(" in local ").for_each_line(text, [&](std::string_view error, std::string_view) {
    if (!kError.after(error)) return;
    has_error = true;
    for (; next != lines.end() && next->text.data() <= error.data(); ++next) {
      if (next->is_training) steps_done = next->step;
    }
    // The step that fails gets no line of its own, and older versions do not name it.
    const int64_t named = whole_step(Pattern("iteration ").number_in(error)).value_or(0);
    (contains(error, "local grad") ? log.grad_norm : log.train_loss)
        .add(std::max(named, steps_done + 1), NAN);
  });
  if (has_error && std::ranges::none_of(next, lines.end(), &ConsoleLine::is_training))
    note_early_end(log, fmt::format("it stops with an error after step {}", steps_done));
}

}  // namespace

void amend_megatron_log(std::string_view text, ConsoleLines& lines, TrainingLog& log) {
  read_megatron_arguments(text, log);
  read_skipped_steps(lines, log);
  read_nan_errors(text, lines, log);
  // The last evaluation is repeated "on validation set" and "on test set", with other samples.
  for (ConsoleLine& line : lines) {
    if (std::isfinite(line.eval_loss.value_or(NAN)) && contains(line.text, " set |")) line.eval_loss.reset();
  }
}

}  // namespace accelbench
