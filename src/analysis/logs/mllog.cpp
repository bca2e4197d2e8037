// MLPerf's logs: lines of ":::MLLOG {json}", which count samples rather than steps.
#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/pattern.hpp"
#include "util/json.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The parts that matter of one ":::MLLOG {json}" line.
struct MllogEvent final : JsonVisitor {
  std::string key;
  Json value;
  /// A training loss among the figures of `value`, where NVIDIA's stack puts it.
  std::optional<Json> tracked_loss;
  std::optional<double> samples;
  std::optional<double> step;
  std::string status;

  void scalar(std::span<const std::string> keys, const Json& found) override {
    const std::string_view name = keys.empty() ? std::string_view() : keys.back();
    if (keys.size() == 1 && name == "key" && found.is_string()) key = found;
    if (keys.size() == 1 && name == "value") value = found;
    if (keys.size() != 2) return;
    if (keys[0] == "value" && (name == "reduced_train_loss" || name == "train_loss")) tracked_loss = found;
    if (name == "status" && found.is_string()) status = found;
    if (!found.is_number()) return;
    if (name == "samples_count" || (name == "epoch_num" && !samples)) samples = found.get<double>();
    if (name == "step_num" || name == "step") step = found.get<double>();
  }
  void object_end(std::span<const std::string>) override {}
};

bool is_recipe_key(std::string_view key) {
  return key.starts_with("opt_") || key.starts_with("lora_") || key == "global_batch_size" ||
         key == "submission_benchmark" || key == "train_samples" || key == "eval_samples" ||
         key == "max_sequence_length";
}

class MllogReader {
 public:
  explicit MllogReader(TrainingLog& log) : log_(log) {}

  void read(const MllogEvent& event) {
    if (const auto samples = whole_step(event.samples)) last_samples_ = *samples;
    if (event.key == "train_loss") add(event, log_.train_loss);
    if (event.key == "eval_accuracy") add(event, log_.eval_loss);
    if (event.key == "tracked_stats" && event.tracked_loss) add_tracked(event);
    if (event.key == "run_start") note_early_end(log_, "it has a run_start and no run_stop");
    if (event.key == "run_stop") note_stop(event.status);
    if (is_recipe_key(event.key)) log_.recipe[event.key] = brief(event.value);
    if (log_.recipe.size() > limits::kKeys)
      limits::refuse_count(log_.name, "the number of settings", limits::kKeys);
    if (event.key == "global_batch_size" && event.value.is_number() && event.value >= 1)
      log_.samples_per_step = whole_step(event.value.get<double>());
  }

  void finish() {
    if (count_losses(log_) == 0) log_.unit = has_tracked_samples_ ? "sample" : "step";
    // Of two records of the training loss, the second only adds what is not finite.
    const Series& tracked = log_.unit == "sample" ? tracked_by_samples_ : tracked_by_steps_;
    const bool is_second = !log_.train_loss.empty();
    for (size_t i = 0; i < tracked.steps.size(); ++i) {
      if (!is_second || !std::isfinite(tracked.values[i]))
        log_.train_loss.add(tracked.steps[i], tracked.values[i]);
    }
    // The language-model benchmarks report their evaluation loss as eval_accuracy.
    if (!log_.recipe.contains(kBenchmark) || is_one_of({"llama", "gpt", "deepseek"})) return;
    // Of the rest, these report one figure, which is better when higher.
    if (!log_.eval_loss.empty() && is_one_of({"bert", "resnet", "dlrm", "retinanet", "ssd", "unet3d"}))
      score_series(log_, "eval_accuracy") = log_.eval_loss;
    log_.eval_loss = {};
    if (log_.train_loss.empty()) {
      throw BadInput(fmt::format("{}: it has no train_loss, and the eval_accuracy of {} is not a loss",
                                 log_.name, log_.recipe[kBenchmark]));
    }
  }

 private:
  static constexpr const char* kBenchmark = "submission_benchmark";

  bool is_one_of(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(names, [&](auto name) { return contains(log_.recipe.at(kBenchmark), name); });
  }

  double number(const MllogEvent& event, const Json& value) const {
    const std::optional<double> found = logged_number(value);
    if (!found) throw BadInput(fmt::format("{}: {} is {}, not a number", log_.name, event.key, brief(value)));
    return *found;
  }

  void add(const MllogEvent& event, Series& series) {
    if (count_losses(log_) == 0) log_.unit = event.samples ? "sample" : "step";
    const std::optional<int64_t> place = whole_step(log_.unit == "sample" ? event.samples : event.step);
    if (!place)
      throw BadInput(fmt::format("{}: a {} line has no whole {} count", log_.name, event.key, log_.unit));
    series.add(*place, number(event, event.value));
  }

  /// Its `step` counts samples in some submissions and steps in others, so it never stands for samples.
  void add_tracked(const MllogEvent& event) {
    const double loss = number(event, *event.tracked_loss);
    const bool has_samples = whole_step(event.samples).has_value();
    has_tracked_samples_ = has_tracked_samples_ || has_samples;
    if (has_samples || !std::isfinite(loss)) tracked_by_samples_.add(last_samples_, loss);
    if (const auto step = whole_step(event.step)) tracked_by_steps_.add(*step, loss);
  }

  void note_stop(const std::string& status) {
    log_.early_end.clear();
    log_.is_finished = status.empty() ? std::nullopt : std::optional(true);
    log_.has_reached_target = status == "success";
    if (!status.empty() && status != "success")
      note_early_end(log_, "its run_stop has the status " + in_quotes(status));
  }

  TrainingLog& log_;
  int64_t last_samples_ = 0;
  bool has_tracked_samples_ = false;
  Series tracked_by_samples_;
  Series tracked_by_steps_;
};

}  // namespace

void read_mllog(std::string_view text, TrainingLog& log) {
  log.format = "MLPerf log";
  log.first_step = 1;
  MllogReader reader(log);
  Pattern(":::MLLOG").for_each_line(text, [&](std::string_view line, std::string_view json) {
    MllogEvent event;
    try {
      // Another rank's output may follow on the same line.
      visit_json(json.substr(0, json.rfind('}') + 1), log.name, event);
    } catch (const BadInput&) {
      const bool is_cut_short = !line.ends_with('\n') && !line.ends_with('\r');
      if (is_cut_short || !(contains(json, "train_loss\"") || contains(json, "\"eval_accuracy\""))) return;
      throw BadInput(
          fmt::format("{}, line {}: this MLLOG line holds a loss, but is not whole JSON; mend or remove it",
                      log.name, line_number(text, line)));
    }
    reader.read(event);
  });
  reader.finish();
}

}  // namespace accelbench
