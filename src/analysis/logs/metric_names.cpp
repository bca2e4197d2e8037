#include "analysis/logs/metric_names.hpp"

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

bool has_word(std::string_view words, std::initializer_list<const char*> choices) {
  return std::ranges::any_of(
      choices, [&](auto word) { return contains(words, std::string(" ").append(word).append(" ")); });
}

/// The first column that has the likeliest of the names.
std::optional<size_t> find_named(std::span<const std::string_view> header,
                                 std::initializer_list<std::string_view> names) {
  for (const std::string_view wanted : names) {
    const auto found = std::ranges::find(header, wanted, words_of);
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

/// How long an evaluation took, or how large it was.
bool is_time_or_count(std::string_view words) {
  const auto last_word = words.substr(words.rfind(' ', words.size() - 2));
  return has_word(words,
                  {"runtime", "time", "timing", "second", "sec", "throughput", "tps", "memory", "mem"}) ||
         has_word(last_word, {"step", "steps", "epoch", "samples", "tokens", "batches", "size", "interval"});
}

}  // namespace

Metric metric_named(std::string_view name) {
  const std::string words = words_of(name);
  if (name.ends_with("__MIN") || name.ends_with("__MAX")) return Metric::other;
  if (words == " value ") return Metric::unnamed;
  if (has_word(words, {"grad norm", "gradient norm", "gradnorm"})) return Metric::grad_norm;
  const bool is_evaluation = has_word(words, {"eval", "evaluation", "val", "valid", "validation", "test"});
  if (has_word(words, {"loss"})) {
    if (has_word(words, {"scale", "aux", "auxiliary", "z", "balancing", "router"})) return Metric::other;
    return is_evaluation ? Metric::eval_loss : Metric::train_loss;
  }
  const bool is_score =
      is_evaluation || words == " accuracy " ||
      (has_word(words, {"bleu", "sacrebleu", "rouge", "chrf", "exact match"}) && !has_word(words, {"train"}));
  return is_score && !is_time_or_count(words) ? Metric::score : Metric::other;
}

bool is_plain_name(std::string_view name) {
  return find_named({&name, 1}, {" eval loss ", " val loss ", " valid loss ", " validation loss ",
                                 " grad norm ", " train grad norm ", " total grad norm ", " gradient norm "})
      .has_value();
}

std::optional<size_t> find_step_column(std::span<const std::string_view> header) {
  // Beside a global step, W&B's own Step counts calls of the logger.
  return find_named(header,
                    {" train global step ", " trainer global step ", " global step ", " train step ",
                     " training step ", " step ", " steps ", " iteration ", " iterations ", " iter "});
}

std::optional<size_t> find_epoch_column(std::span<const std::string_view> header) {
  return find_named(header, {" epoch ", " train epoch "});
}

}  // namespace accelbench
