// JSON other than a trainer_state.json: an object a line, a list of them, and two tools' own shapes.
#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/logs/pattern.hpp"
#include "analysis/logs/records.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Each object at `depth` is a record. Nested names are joined by slashes, and lists are passed over.
struct RecordVisitor final : JsonVisitor {
  RecordVisitor(Records& into, size_t level) : records(into), depth(level) {}

  void scalar(std::span<const std::string> keys, const Json& value) override {
    keys = keys.subspan(std::min(depth, keys.size()));
    if (keys.empty() || std::ranges::any_of(keys, &std::string::empty)) return;
    std::string name = keys.front();
    for (const std::string& key : keys.subspan(1)) name.append("/").append(key);
    if (name.size() > limits::kNameBytes) return;
    if (value.is_number()) records.add_number(name, value.get<double>());
    if (value.is_string()) records.add_text(name, value.get_ref<const std::string&>());
    if (value.is_null()) records.add_null(name);
  }
  void object_end(std::span<const std::string> keys) override {
    if (depth > 0 && keys.size() == depth) records.close_record();
  }

  Records& records;
  size_t depth;
};

/// TensorBoard's export: a list of [wall time, step, value].
struct TripleVisitor final : JsonVisitor {
  void scalar(std::span<const std::string> keys, const Json& value) override {
    constexpr double kEarliestTime = 1e9;
    const std::optional<double> number = keys.size() == 2 ? logged_number(value) : std::nullopt;
    const size_t position = seen++ % 3;
    if (position == 1) step = whole_step(number);
    is_export = is_export && number && (position != 0 || number > kEarliestTime) && (position != 1 || step);
    if (is_export && position == 2) series.add(*step, *number);
  }
  void object_end(std::span<const std::string>) override { is_export = false; }

  Series series;
  size_t seen = 0;
  std::optional<int64_t> step;
  bool is_export = true;
};

/// {"lm loss": {"start_step": 1, "end_step": 50, "step_interval": 5, "values": {"1": 10.9, ...}}, ...}. Older
/// files have a list of values.
struct GoldenVisitor final : JsonVisitor {
  explicit GoldenVisitor(const TrainingLog& of) : log(of) {}

  void scalar(std::span<const std::string> keys, const Json& value) override {
    if (keys.size() == 2 && keys[1] == "start_step") next_step = whole_step(logged_number(value));
    if (keys.size() == 2 && keys[1] == "step_interval") interval = whole_step(logged_number(value));
    if (keys.size() == 2 && keys[1] == "end_step" && keys[0] == "lm loss")
      end = whole_step(logged_number(value));
    if (keys.size() != 3 || keys[1] != "values") return;
    const std::optional<int64_t> step = keys[2].empty() ? next_step : whole_step(parse_double(keys[2]));
    const std::optional<double> number = logged_number(value);
    if (!step || !number || !interval)
      throw BadInput(
          fmt::format("{}: a value of {} is no number at a known step", log.name, in_quotes(keys[0])));
    next_step = whole_step(static_cast<double>(*step + *interval));
    // The text "nan" stands for a step that was not logged.
    if (value != "nan") named_series(all, keys[0], log).add(*step, *number);
  }
  void object_end(std::span<const std::string>) override {}

  const TrainingLog& log;
  NamedSeries all;
  std::optional<int64_t> next_step, interval, end;
};

void finish_records(Records& records, const std::string& column) {
  if (!records.holds_a_loss()) return;
  records.find_steps();
  records.finish(column);
}

}  // namespace

bool starts_as_json_lines(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('{')) return false;
  const size_t end = text.find_first_of("\r\n");
  return end != std::string_view::npos && trimmed(text.substr(0, end)).ends_with('}') &&
         trimmed(text.substr(end)).starts_with('{');
}

void read_json_lines(std::string_view text, const std::string& column, TrainingLog& log) {
  log.format = "JSON Lines";
  Records records(log);
  RecordVisitor visitor(records, 0);
  Pattern("\":").for_each_line(text, [&](std::string_view line, std::string_view) {
    if (!trimmed(line).starts_with('{')) return;
    try {
      visit_json(line, log.name, visitor);
    } catch (const BadInput&) {
      records.discard_record();
      if (!contains(line, "loss") || (!line.ends_with('\n') && !line.ends_with('\r'))) return;
      throw BadInput(fmt::format("{}, line {}: it holds a loss, but is not whole JSON; mend or remove it",
                                 log.name, line_number(text, line)));
    }
    records.close_record();
  });
  finish_records(records, column);
}

void read_json_document(std::string_view text, const std::string& column, TrainingLog& log) {
  text = trimmed(text);
  const std::string_view items = text.starts_with('[') ? trimmed(text.substr(1)) : "";
  if (items.starts_with('{')) {
    log.format = "JSON list";
    Records records(log);
    RecordVisitor visitor(records, 1);
    visit_json(text, log.name, visitor);
    finish_records(records, column);
  } else if (items.starts_with('[') && text.ends_with(']')) {
    log.format = "TensorBoard export";
    TripleVisitor triples;
    visit_json(text, log.name, triples);
    if (triples.is_export) take_named_series({{"Value", std::move(triples.series)}}, column, log);
  } else if (text.starts_with('{') && contains(text, "\"step_interval\"") && contains(text, "\"lm loss\"")) {
    log.format = "Megatron's golden values";
    GoldenVisitor golden(log);
    visit_json(text, log.name, golden);
    take_named_series(golden.all, column, log);
    if (golden.end && !log.train_loss.empty() && log.train_loss.steps.front() > 0)
      note_progress(log, log.train_loss.steps.back(), *golden.end);
  }
}

}  // namespace accelbench
