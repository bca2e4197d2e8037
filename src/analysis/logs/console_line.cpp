// The figures on one line of console output.
#include <re2/re2.h>

#include <cctype>
#include <cmath>

#include "analysis/logs/console_format.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/metric_names.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The letters that `text` ends with, less the m that closes a colour code.
std::string_view last_word(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && std::isalpha(static_cast<unsigned char>(text[start - 1])) != 0) --start;
  const bool follows_code = start > 0 && contains("[0123456789", text.substr(start - 1, 1));
  return text.substr(start + (follows_code && text.substr(start).starts_with('m') ? 1 : 0));
}

/// Of the fields named "...loss:", the plain or training one and the evaluation's. A line has no --column to
/// choose with, so a loss of any other name, such as kl_loss, is passed over.
void read_loss_fields(std::string_view fields, ConsoleLine& line) {
  constexpr std::string_view kLabel = "loss:";
  for (size_t at = fields.find(kLabel), next = 0; at != std::string_view::npos; at = next) {
    next = fields.find(kLabel, at + 1);
    const std::optional<double> value = leading_number(fields.substr(at, next - at).substr(kLabel.size()));
    const bool is_joined = at > 0 && (fields[at - 1] == '_' || fields[at - 1] == '/');
    const std::string_view word = last_word(fields.substr(0, at == 0 ? 0 : at - 1));
    const Metric metric = word.empty() ? Metric::train_loss : metric_named(std::string(word) + " loss");
    if (metric == Metric::eval_loss && std::isfinite(line.eval_loss.value_or(0))) line.eval_loss = value;
    if (metric == Metric::train_loss && !line.loss && (!is_joined || word.ends_with("train")))
      line.loss = value;
  }
}

/// The fields such as "val_accuracy:" and "eval/bleu:".
void read_score_fields(std::string_view fields, ConsoleLine& line) {
  // Naming each field is slow, and few lines hold an evaluation.
  if (fields.find("val") == std::string_view::npos && fields.find("test") == std::string_view::npos) return;
  // The end of a colour code may come before the name.
  static const RE2 kLabel(R"((?:\d+m)?([^ \t|,;\[:]*):)", RE2::Latin1);
  for (re2::StringPiece rest(fields.data(), fields.size()), label;
       RE2::FindAndConsume(&rest, kLabel, &label);) {
    const std::string_view name(label.data(), label.size());
    if (metric_named(name) != Metric::score) continue;
    const std::string_view after(rest.data(), rest.size());
    if (const auto value = leading_number(after.substr(0, after.find(':'))))
      line.scores.emplace_back(name, *value);
  }
}

}  // namespace

std::optional<ConsoleLine> parse_console_line(const ConsoleFormat& format, std::string_view text,
                                              std::string_view rest) {
  static const Pattern kSlashAfterStep(R"(\A\s*[^\x00- |/]+\s*/)");  // as in "6/ 50"
  const std::optional<int64_t> step = whole_step(leading_number(rest));
  if (!step) return std::nullopt;
  const std::string_view figures = format.has_figures_before_step ? text : rest;
  ConsoleLine line{.text = text,
                   .step = *step,
                   .total_steps = whole_step(kSlashAfterStep.number_in(rest)),
                   .epoch = format.epoch.number_in(text),
                   .loss = format.loss.number_in(figures),
                   .grad_norm = format.grad_norm.number_in(figures),
                   .eval_loss = format.eval_loss.number_in(figures)};
  if (format.loss.empty()) {
    read_loss_fields(figures, line);
    read_score_fields(rest, line);
  }
  if (line.loss && format.evaluation_line.after(text))
    line.eval_loss = std::exchange(line.loss, std::nullopt);
  if (!line.loss) line.step += format.evaluation_offset;
  if (const auto figure = format.speed.after(text)) line.speed = leading_rate(*figure);
  line.batch_size = format.batch_size.number_in(text);
  if (const auto last = whole_step(format.last_step.number_in(text)))
    line.total_steps = *last + 1 - format.first_step;
  line.is_training = line.loss.has_value();
  return line;
}

}  // namespace accelbench
