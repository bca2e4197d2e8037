// MLPerf's logs: lines of ":::MLLOG {json}", which count samples rather than steps.
#include <limits>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/lines.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

constexpr std::string_view kMllogMarker = ":::MLLOG";

/// The parts of one line that matter.
struct MllogEvent final : JsonVisitor {
  std::string key;
  Json value;
  std::optional<double> samples;
  std::optional<double> step;

  void scalar(std::span<const std::string> keys, const Json& found) override {
    const std::string_view name = keys.empty() ? std::string_view() : keys.back();
    if (keys.size() == 1 && name == "key" && found.is_string()) key = found;
    if (keys.size() == 1 && name == "value") value = found;
    if (keys.size() != 2 || !found.is_number()) return;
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

void add_point(const MllogEvent& event, Series& series, TrainingLog& log) {
  if (log.train_loss.empty() && log.eval_loss.empty()) log.unit = event.samples ? "sample" : "step";
  const std::optional<int64_t> place = whole_step(log.unit == "sample" ? event.samples : event.step);
  if (!place) throw BadInput(concat(log.name, ": a ", event.key, " line has no whole ", log.unit, " count"));
  if (!event.value.is_number() && !event.value.is_null())
    throw BadInput(concat(log.name, ": ", event.key, " is ", brief(event.value), ", not a number"));
  series.add(*place,
             event.value.is_null() ? std::numeric_limits<double>::quiet_NaN() : event.value.get<double>());
}

/// The language-model benchmarks report their evaluation loss as eval_accuracy; the others, an accuracy.
bool is_accuracy_a_loss(const TrainingLog& log) {
  const auto benchmark = log.recipe.find("submission_benchmark");
  return benchmark == log.recipe.end() || contains(benchmark->second, "llama") ||
         contains(benchmark->second, "gpt") || contains(benchmark->second, "deepseek");
}

}  // namespace

void read_mllog(std::string_view text, TrainingLog& log) {
  log.format = "MLPerf log";
  log.first_step = 1;
  size_t damaged = 0;
  for_each_line_with(text, kMllogMarker, [&](std::string_view line, size_t at) {
    MllogEvent event;
    try {
      visit_json(line.substr(at + kMllogMarker.size()), log.name, event);
    } catch (const BadInput&) {
      ++damaged;
      return;
    }
    if (event.key == "train_loss") add_point(event, log.train_loss, log);
    if (event.key == "eval_accuracy") add_point(event, log.eval_loss, log);
    if (is_recipe_key(event.key)) log.recipe[event.key] = brief(event.value);
    if (log.recipe.size() > limits::kKeys)
      limits::refuse_count(log.name, "the number of settings", limits::kKeys);
    if (event.key == "global_batch_size" && event.value.is_number() && event.value >= 1)
      log.samples_per_step = whole_step(event.value.get<double>());
  });
  if (damaged > 0) log.notes.push_back(concat("left out MLLOG lines that are not whole JSON: ", damaged));
  if (is_accuracy_a_loss(log)) return;
  log.eval_loss = {};
  if (log.train_loss.empty()) {
    throw BadInput(concat(log.name, ": it has no train_loss, and the eval_accuracy of ",
                          log.recipe["submission_benchmark"], " is not a loss"));
  }
}

}  // namespace accelbench
