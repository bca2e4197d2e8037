#include "analysis/logs/step_line.hpp"

#include <cctype>
#include <cmath>

#include "analysis/logs/formats.hpp"
#include "analysis/logs/lines.hpp"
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
void read_loss_fields(std::string_view fields, StepLine& found) {
  constexpr std::string_view kLabel = "loss:";
  for (size_t at = fields.find(kLabel), next = 0; at != std::string_view::npos; at = next) {
    next = fields.find(kLabel, at + 1);
    const std::optional<double> value = number_after(fields.substr(at, next - at), kLabel);
    const bool is_joined = at > 0 && (fields[at - 1] == '_' || fields[at - 1] == '/');
    const std::string_view word = last_word(fields.substr(0, at == 0 ? 0 : at - 1));
    const Metric metric = word.empty() ? Metric::train_loss : metric_named(std::string(word) + " loss");
    if (metric == Metric::eval_loss && std::isfinite(found.eval_loss.value_or(0))) found.eval_loss = value;
    if (metric == Metric::train_loss && !found.loss && (!is_joined || word.ends_with("train")))
      found.loss = value;
  }
}

/// The fields such as "val_accuracy:" and "eval/bleu:".
void read_score_fields(std::string_view fields, StepLine& found) {
  // Naming each field is slow, and few lines hold an evaluation.
  if (!contains(fields, "val") && !contains(fields, "test")) return;
  for (size_t colon = fields.find(':'); colon != std::string_view::npos; colon = fields.find(':')) {
    std::string_view name = fields.substr(0, colon);
    name.remove_prefix(name.find_last_of(" \t|,;[") + 1);
    // What is left of a colour code.
    if (const size_t end = name.find_first_not_of("0123456789");
        end > 0 && end < name.size() && name[end] == 'm')
      name.remove_prefix(end + 1);
    fields.remove_prefix(colon);
    if (metric_named(name) == Metric::score) {
      if (const auto value = number_after(fields.substr(0, fields.find(':', 1)), ":"))
        found.scores.emplace_back(name, *value);
    }
    fields.remove_prefix(1);
  }
}

std::optional<double> epoch_in(std::string_view line) {
  const size_t at = find_text(line, "poch");
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view label = line.substr(at, line.find_first_not_of(":= ", at + 4) - at);
  return number_after(line.substr(at), label);
}

}  // namespace

std::optional<StepLine> parse_step_line(std::string_view line, size_t at) {
  const std::string_view before = line.substr(0, at);
  const std::string_view fields = line.substr(at);
  const std::optional<int64_t> step = whole_step(number_after(fields, "step:"));
  if (!step) return std::nullopt;
  StepLine found{.step = *step, .epoch = epoch_in(line)};
  found.is_nemo = before.ends_with("global_") && contains(line, "reduced_train_loss:");
  read_loss_fields(found.is_nemo ? line : fields, found);
  read_score_fields(fields, found);
  if (found.loss && before.ends_with("validate ")) found.eval_loss = std::exchange(found.loss, std::nullopt);
  if (!found.loss && !found.eval_loss && found.scores.empty()) return std::nullopt;
  found.grad_norm = number_after(found.is_nemo ? line : fields, "grad_norm:");
  // NeMo gives the number of its last step, as "iteration 20/39".
  found.planned_steps =
      whole_step(found.is_nemo ? total_after(line, "iteration ") : total_after(fields, "step:"));
  if (found.is_nemo && found.planned_steps) ++*found.planned_steps;
  return found;
}

}  // namespace accelbench
