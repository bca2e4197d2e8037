// What Megatron and torchtitan print while they train, among any other output.
#include <cctype>
#include <limits>

#include "analysis/logs/columns.hpp"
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

class MegatronProgress {
 public:
  explicit MegatronProgress(TrainingLog& log) : log_(log) {}

  void read(std::string_view line, int64_t step) {
    const std::optional<double> loss = number_after(line, "| lm loss:");
    const std::optional<double> nan_steps = number_after(line, "number of nan iterations:");
    if (!loss && !nan_steps) return;
    if (last_step_ && step > *last_step_ + 1) log_.averages_between_logs = true;
    last_step_ = step;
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
    // A loss scale that overflows now and then is normal. One that never recovers is a divergence.
    if (skipped_at_end_.size() > 1) log_.train_loss.add(skipped_at_end_.front(), kNan);
    if (lines_with_skips_ == 0) return;
    log_.notes.push_back(concat("lines with steps skipped for gradients that overflowed: ", lines_with_skips_,
                                ", from step ", first_skip_));
  }

 private:
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

  TrainingLog& log_;
  std::optional<int64_t> last_step_;
  size_t lines_with_skips_ = 0;
  int64_t first_skip_ = 0;
  std::vector<int64_t> skipped_at_end_;
};

struct LineLosses {
  std::optional<double> training;
  std::optional<double> evaluation;
};

/// The letters that `text` ends with, less the m that closes a colour code.
std::string_view last_word(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && std::isalpha(static_cast<unsigned char>(text[start - 1])) != 0) --start;
  const bool follows_code = start > 0 && contains("[0123456789", text.substr(start - 1, 1));
  return text.substr(start + (follows_code && text.substr(start).starts_with('m') ? 1 : 0));
}

/// Of the fields named "...loss:", the plain or training one and the evaluation's. A line has no --column to
/// choose with, so a loss of any other name, such as kl_loss, is passed over.
LineLosses losses_in(std::string_view line) {
  constexpr std::string_view kLabel = "loss:";
  LineLosses found;
  for (size_t at = line.find(kLabel), next = 0; at != std::string_view::npos; at = next) {
    next = line.find(kLabel, at + 1);
    const std::optional<double> value = number_after(line.substr(at, next - at), kLabel);
    const bool is_joined = at > 0 && (line[at - 1] == '_' || line[at - 1] == '/');
    const std::string_view word = last_word(line.substr(0, at == 0 ? 0 : at - 1));
    const Metric metric = word.empty() ? Metric::train_loss : metric_named(std::string(word) + " loss");
    if (metric == Metric::eval_loss) found.evaluation = value;
    if (metric == Metric::train_loss && !found.training && (!is_joined || word.ends_with("train")))
      found.training = value;
  }
  return found;
}

}  // namespace

void read_megatron_log(std::string_view text, TrainingLog& log) {
  if (!contains(text, "lm loss")) return;
  log.format = "Megatron log";
  log.first_step = 1;
  MegatronProgress progress(log);
  read_megatron_arguments(text.substr(0, find_text(text, "| lm loss")), log);
  for_each_line_with(text, "iteration ", [&](std::string_view line, size_t at) {
    const std::optional<int64_t> step = whole_step(number_after(line.substr(at), "iteration "));
    if (!step) return;
    if (!line.substr(0, at).ends_with("loss at ")) return progress.read(line, *step);
    // The last evaluation is repeated "on validation set" and "on test set", with other samples.
    const std::optional<double> loss = number_after(line, "lm loss value:");
    if (loss && !contains(line, " set |")) log.eval_loss.add(*step, *loss);
  });
  progress.finish();
}

void read_torchtitan_log(std::string_view text, TrainingLog& log) {
  log.format = "torchtitan log";
  log.first_step = 1;
  for_each_line_with(text, "step:", [&](std::string_view line, size_t at) {
    const std::string_view fields = line.substr(at);
    const std::optional<int64_t> step = whole_step(number_after(fields, "step:"));
    if (!step) return;
    const auto [loss, evaluation] = losses_in(fields);
    if (evaluation) log.eval_loss.add(*step, *evaluation);
    // A pipeline stage that does not compute the loss prints a negative one.
    if (!loss || *loss < 0) return;
    if (line.substr(0, at).ends_with("validate ")) return log.eval_loss.add(*step, *loss);
    log.train_loss.add(*step, *loss);
    if (const auto norm = number_after(fields, "grad_norm:")) log.grad_norm.add(*step, *norm);
    if (*step == 0) log.first_step = 0;
  });
}

}  // namespace accelbench
