// Transformers' trainer_state.json.
#include <cmath>
#include <limits>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

class HistoryReader final : public JsonVisitor {
 public:
  explicit HistoryReader(TrainingLog& log) : log_(log) {}

  void scalar(std::span<const std::string> keys, const Json& value) override {
    if (keys.size() == 1 && (keys[0] == "max_steps" || keys[0] == "train_batch_size"))
      log_.recipe[keys[0]] = brief(value);
    if (keys.size() != 3 || keys[0] != kHistory) return;
    const std::string_view key = keys[2];
    if (key == "step") {
      entry_.step = number(key, value);
    } else if (key == "loss") {
      entry_.loss = number(key, value);
    } else if (key == "grad_norm") {
      entry_.grad_norm = number(key, value);
    } else if (key.starts_with("eval_") && key.ends_with("_loss")) {
      const double loss = number(key, value);
      if (!std::isfinite(loss) || (is_chosen_evaluation(key) && !entry_.eval_loss)) entry_.eval_loss = loss;
    }
  }

  void object_end(std::span<const std::string> keys) override {
    if (keys.size() != 2 || keys[0] != kHistory) return;
    if (entry_.loss || entry_.eval_loss) {
      const std::optional<int64_t> step = whole_step(entry_.step);
      if (!step) refuse("step", "is missing or not a whole number");
      if (entry_.loss) log_.train_loss.add(*step, *entry_.loss);
      if (entry_.grad_norm) log_.grad_norm.add(*step, *entry_.grad_norm);
      // A second evaluation at the last step is of the best checkpoint, loaded again.
      const bool is_repeat = !log_.eval_loss.empty() && log_.eval_loss.steps.back() == *step;
      if (entry_.eval_loss && !(is_repeat && std::isfinite(*entry_.eval_loss)))
        log_.eval_loss.add(*step, *entry_.eval_loss);
    }
    entry_ = {};
    ++entries_;
  }

 private:
  static constexpr std::string_view kHistory = "log_history";

  /// With several evaluation sets, each has a key eval_NAME_loss.
  bool is_chosen_evaluation(std::string_view key) {
    if (evaluation_key_.empty() || (key == "eval_loss" && log_.eval_loss.empty())) {
      evaluation_key_ = key;
      log_.notes.clear();
      if (key != "eval_loss") log_.notes.push_back(in_quotes(key) + " is taken as the evaluation loss");
    }
    return key == evaluation_key_;
  }

  /// Tools that rewrite JSON turn a NaN into null.
  double number(std::string_view key, const Json& value) const {
    if (value.is_number()) return value.get<double>();
    if (value.is_null()) return std::numeric_limits<double>::quiet_NaN();
    const auto parsed = value.is_string() ? parse_double(value.get<std::string>()) : std::nullopt;
    if (!parsed) refuse(key, concat("is ", brief(value), ", not a number"));
    return *parsed;
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view reason) const {
    throw BadInput(concat(log_.name, ": log_history[", entries_, "].", key, " ", reason));
  }

  struct Entry {
    std::optional<double> step, loss, grad_norm, eval_loss;
  };

  TrainingLog& log_;
  Entry entry_;
  size_t entries_ = 0;
  std::string evaluation_key_;
};

}  // namespace

void read_trainer_state(std::string_view text, TrainingLog& log) {
  if (!trimmed(text).starts_with('{') || !contains(text, "\"log_history\"")) return;
  log.format = "Transformers trainer state";
  log.first_step = 1;
  log.averages_between_logs = true;
  HistoryReader reader(log);
  visit_json(text, log.name, reader);
  if (log.train_loss.empty() && log.eval_loss.empty())
    throw BadInput(log.name + ": log_history holds no loss; was logging_steps longer than the run?");
}

}  // namespace accelbench
