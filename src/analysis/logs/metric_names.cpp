#include "analysis/logs/metric_names.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// " train global step " for "Train/globalStep": lower case, with a space on each side of each word.
std::string words_of(std::string_view name) {
  std::string words = " ";
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    const bool is_letter = std::isalpha(c) != 0;
    const bool starts_word = std::isupper(c) != 0 && std::islower(previous) != 0;
    if ((!is_letter || starts_word) && words.back() != ' ') words += ' ';
    if (is_letter) words += static_cast<char>(std::tolower(c));
    previous = c;
  }
  return words.back() == ' ' ? words : words + ' ';
}

/// The first column that has the likeliest of the names.
std::optional<size_t> find_named(std::span<const std::string_view> header,
                                 std::initializer_list<std::string_view> names) {
  std::vector<std::string> columns(header.size());
  std::ranges::transform(header, columns.begin(), words_of);
  for (const std::string_view wanted : names) {
    const auto found = std::ranges::find(columns, wanted);
    if (found != columns.end()) return found - columns.begin();
  }
  return std::nullopt;
}

}  // namespace

Metric metric_named(std::string_view name) {
  static const RE2 kGradNorm(" (grad norm|gradient norm|gradnorm) ");
  static const RE2 kEvaluation(" (eval|evaluation|val|valid|validation|test) ");
  static const RE2 kAuxiliary(" (scale|aux|auxiliary|z|balancing|router|max) ");
  static const RE2 kTaskScore(" (bleu|sacrebleu|rouge|chrf|exact match) ");
  // How long an evaluation took, or how large it was.
  static const RE2 kTimeOrCount(
      " (runtime|time|timing|second|sec|throughput|tps|memory|mem) | "
      "(steps?|epoch|samples|tokens|batches|size|interval) $");

  const std::string words = words_of(name);
  const auto has = [&](const RE2& choices) { return RE2::PartialMatch(words, choices); };
  if (name.ends_with("__MIN") || name.ends_with("__MAX")) return Metric::other;
  // Megatron logs each curve again by samples, as "lm loss vs samples".
  if (words.ends_with(" vs samples ") || words.ends_with(" vs tokens ")) return Metric::other;
  if (words == " value ") return Metric::unnamed;
  if (has(kGradNorm)) return Metric::grad_norm;
  if (contains(words, " loss ")) {
    if (has(kAuxiliary)) return Metric::other;
    return has(kEvaluation) ? Metric::eval_loss : Metric::train_loss;
  }
  const bool is_score =
      has(kEvaluation) || words == " accuracy " || (has(kTaskScore) && !contains(words, " train "));
  return is_score && !has(kTimeOrCount) ? Metric::score : Metric::other;
}

bool is_plain_name(std::string_view name) {
  return find_named({&name, 1}, {" eval loss ", " val loss ", " valid loss ", " validation loss ",
                                 " grad norm ", " train grad norm ", " total grad norm ", " gradient norm "})
      .has_value();
}

std::optional<size_t> find_step_column(std::span<const std::string_view> header) {
  // Beside a global step, W&B's own Step counts calls of the logger.
  return find_named(header, {" train global step ", " trainer global step ", " global step ",
                             " global step max steps ", " current steps ", " train step ", " training step ",
                             " step ", " steps ", " iteration ", " iterations ", " iter "});
}

bool names_a_metric(std::string_view name) {
  const std::string lower = lowercase(name);
  return lower == "tag" || lower == "key" || lower == "metric" || lower == "metric_name" ||
         lower == "event_name";
}

std::optional<size_t> find_epoch_column(std::span<const std::string_view> header) {
  return find_named(header, {" epoch ", " train epoch "});
}

}  // namespace accelbench
