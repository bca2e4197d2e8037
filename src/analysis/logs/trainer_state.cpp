// Transformers' trainer_state.json.
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/metric_names.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

class HistoryReader final : public JsonVisitor {
 public:
  explicit HistoryReader(TrainingLog& log) : log_(log) {}

  void scalar(std::span<const std::string> keys, const Json& value) override {
    if (keys.empty()) return;
    const std::string& key = keys.back();
    if (keys[0] != kHistory) return read_setting(key, keys.size() == 1, value);
    if (keys.size() != 3) return;
    if (key == "step") {
      entry_.step = number(key, value);
    } else if (key == "loss") {
      entry_.loss = number(key, value);
    } else if (key == "grad_norm") {
      entry_.grad_norm = number(key, value);
    } else if (key.starts_with("eval_") && key.ends_with("_loss")) {
      entry_.eval_losses[key] = number(key, value);
    } else if (key.starts_with("eval_") && metric_named(key) == Metric::score) {
      if (const std::optional<double> score = logged_number(value)) entry_.scores[key] = *score;
    } else if (key.starts_with("train_") && is_needed_for_speed(key)) {
      if (const std::optional<double> figure = logged_number(value)) entry_.timings[key] = *figure;
    }
  }

  void object_end(std::span<const std::string> keys) override {
    if (keys.size() != 2 || keys[0] != kHistory) return;
    if (entry_.loss || !entry_.eval_losses.empty() || !entry_.scores.empty()) {
      const std::optional<int64_t> step = whole_step(entry_.step);
      if (!step) refuse("step", "is missing or not a whole number");
      if (entry_.loss) log_.train_loss.add(*step, *entry_.loss);
      if (entry_.grad_norm) log_.grad_norm.add(*step, *entry_.grad_norm);
      if (evaluation_key_.empty() && !entry_.eval_losses.empty()) choose_evaluation();
      for (const auto& [key, loss] : entry_.eval_losses) {
        if (key == evaluation_key_ || !std::isfinite(loss))
          add_trainer_evaluation(log_.eval_loss, *step, loss);
        if (key != evaluation_key_) entry_.scores[key] = loss;
      }
      for (const auto& [key, score] : entry_.scores)
        add_trainer_evaluation(score_series(log_, key), *step, score);
    }
    for (const auto& [key, figure] : entry_.timings)
      timings_[key].add(whole_step(entry_.step).value_or(0), figure);
    entry_ = {};
    ++entries_;
  }

  void finish() {
    add_named_speeds(timings_, log_);
    if (!done_ || !(planned_ > 0)) return;
    if (done_ >= planned_) {
      log_.is_finished = true;
    } else if (!(patience_ > 0 && patience_used_ >= patience_)) {  // else the recipe itself stopped the run
      note_early_end(log_, *done_, *planned_);
    }
  }

 private:
  static constexpr std::string_view kHistory = "log_history";

  void read_setting(const std::string& key, bool is_at_top, const Json& value) {
    if (is_at_top && (key == "max_steps" || key == "train_batch_size")) log_.recipe[key] = brief(value);
    if (is_at_top && key == "max_steps") planned_ = whole_step(logged_number(value));
    if (is_at_top && key == "global_step") done_ = whole_step(logged_number(value));
    if (key == "early_stopping_patience") patience_ = whole_step(logged_number(value));
    if (key == "early_stopping_patience_counter") patience_used_ = whole_step(logged_number(value));
  }

  /// With several evaluation sets, each has a key eval_NAME_loss.
  void choose_evaluation() {
    evaluation_key_ =
        entry_.eval_losses.contains("eval_loss") ? "eval_loss" : entry_.eval_losses.begin()->first;
    if (evaluation_key_ != "eval_loss")
      log_.notes.push_back(in_quotes(evaluation_key_) + " is taken as the evaluation loss");
  }

  double number(std::string_view key, const Json& value) const {
    const std::optional<double> found = logged_number(value);
    if (!found) refuse(key, fmt::format("is {}, not a number", brief(value)));
    return *found;
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view reason) const {
    throw BadInput(fmt::format("{}: log_history[{}].{} {}", log_.name, entries_, key, reason));
  }

  struct Entry {
    std::optional<double> step, loss, grad_norm;
    std::map<std::string, double> eval_losses, scores, timings;
  };

  TrainingLog& log_;
  Entry entry_;
  NamedSeries timings_;
  size_t entries_ = 0;
  std::string evaluation_key_;
  std::optional<int64_t> done_, planned_, patience_, patience_used_;
};

}  // namespace

std::optional<double> logged_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return NAN;
  return value.is_string() ? parse_double(value.get<std::string>()) : std::nullopt;
}

void add_trainer_evaluation(Series& series, int64_t step, double value) {
  if (series.empty() || series.steps.back() != step || !std::isfinite(value)) series.add(step, value);
}

void read_trainer_state(std::string_view text, TrainingLog& log) {
  if (!trimmed(text).starts_with('{') || !contains(text, "\"log_history\"")) return;
  log.format = "Transformers trainer state";
  log.first_step = 1;
  log.averages_between_logs = true;
  HistoryReader reader(log);
  visit_json(text, log.name, reader);
  reader.finish();
  if (count_losses(log) == 0)
    throw BadInput(log.name + ": log_history holds no loss; was logging_steps longer than the run?");
}

}  // namespace accelbench
