// What Megatron and torchtitan print while they train, among any other output.
#include <limits>

#include "analysis/logs/formats.hpp"
#include "analysis/logs/lines.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// Megatron lists its arguments at the start, as "  name ........ value".
void read_megatron_arguments(std::string_view text, TrainingLog& log) {
  for (const char* name : {"clip_grad", "global_batch_size", "hidden_size", "lr", "num_layers", "seq_length",
                           "train_iters", "weight_decay"}) {
    for_each_line_with(text, concat(" ", name, " ..."),
                       [&](std::string_view line, size_t) { log.recipe[name] = word_after(line, ".. "); });
  }
}

void read_megatron_progress(std::string_view line, int64_t step, TrainingLog& log) {
  const std::optional<double> loss = number_after(line, "| lm loss:");
  // Megatron leaves a NaN loss out of the line, and counts it only where it also skipped the step.
  const std::optional<double> nan_steps = number_after(line, "number of nan iterations:");
  if (nan_steps > 0 || (nan_steps && !loss && number_after(line, "number of skipped iterations:") == 0)) {
    log.train_loss.add(step, std::numeric_limits<double>::quiet_NaN());
  } else if (loss) {
    log.train_loss.add(step, *loss);
    if (const auto norm = number_after(line, "grad norm:")) log.grad_norm.add(step, *norm);
  }
}

}  // namespace

void read_megatron_log(std::string_view text, TrainingLog& log) {
  if (!contains(text, "lm loss")) return;
  log.format = "Megatron log";
  log.first_step = 1;
  log.averages_between_logs = true;
  read_megatron_arguments(text.substr(0, find_text(text, "| lm loss")), log);
  for_each_line_with(text, "iteration ", [&](std::string_view line, size_t at) {
    const std::optional<int64_t> step = whole_step(number_after(line.substr(at), "iteration "));
    if (!step) return;
    if (!line.substr(0, at).ends_with("loss at ")) return read_megatron_progress(line, *step, log);
    // The last evaluation is repeated "on validation set" and "on test set", with other samples.
    const std::optional<double> loss = number_after(line, "lm loss value:");
    if (loss && !contains(line, " set |")) log.eval_loss.add(*step, *loss);
  });
}

void read_torchtitan_log(std::string_view text, TrainingLog& log) {
  log.format = "torchtitan log";
  log.first_step = 1;
  for_each_line_with(text, "step:", [&](std::string_view line, size_t at) {
    const std::string_view fields = line.substr(at);
    const std::optional<int64_t> step = whole_step(number_after(fields, "step:"));
    const std::optional<double> loss = number_after(fields, "loss:");
    // A pipeline stage that does not compute the loss prints a negative one.
    if (!step || !loss || *loss < 0) return;
    if (line.substr(0, at).ends_with("validate ")) return log.eval_loss.add(*step, *loss);
    log.train_loss.add(*step, *loss);
    if (const auto norm = number_after(fields, "grad_norm:")) log.grad_norm.add(*step, *norm);
    if (*step == 0) log.first_step = 0;
  });
}

}  // namespace accelbench
