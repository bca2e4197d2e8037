#include "analysis/logs/records.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/logs/epochs.hpp"
#include "analysis/logs/loss_choice.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Both are Trainers, and give the step under names of their own.
constexpr std::string_view kSwiftStep = "global_step/max_steps";
constexpr std::string_view kLlamaFactoryStep = "current_steps";

bool is_label(std::string_view key) { return key == "name" || names_a_metric(key); }

}  // namespace

void Records::add_number(std::string_view key, double value) {
  if (key == "total_steps" || key == "max_steps") total_steps_ = whole_step(value);
  open_.figures.push_back({std::string(key), value});
}

void Records::add_text(std::string_view key, std::string_view text) {
  if (const size_t slash = text.find('/'); key == kSwiftStep && slash != std::string_view::npos) {
    total_steps_ = whole_step(parse_double(text.substr(slash + 1)));
    text = text.substr(0, slash);
  }
  if (const std::optional<double> number = parse_double(text)) return add_number(key, *number);
  if (is_label(key)) {
    open_.is_labelled = true;
    open_.metric = text;
  } else if ((key == "split" || key == "phase" || key == "mode" || key == "stage") &&
             metric_named(fmt::format("{} loss", text)) == Metric::eval_loss) {
    open_.split = text;
  } else {
    add_null(key);
  }
}

void Records::add_null(std::string_view key) {
  open_.is_labelled = open_.is_labelled || is_label(key);
  open_.figures.push_back({std::string(key), std::nullopt});
}

Records::Name& Records::known(const std::string& name) {
  const auto [found, is_new] = names_.try_emplace(name);
  if (!is_new) return found->second;
  if (names_.size() > limits::kLogColumns)
    limits::refuse_count(log_.name, "the number of metrics", limits::kLogColumns);
  const std::string_view view = name;
  const Metric metric = metric_named(name);
  found->second.is_loss = metric == Metric::train_loss;
  found->second.is_norm = metric == Metric::grad_norm;
  found->second.is_place = find_step_column({&view, 1}) || find_epoch_column({&view, 1});
  return found->second;
}

void Records::close_record() {
  const size_t record = places_.size();
  Place& place = places_.emplace_back();
  size_t company = 0;
  std::vector<std::pair<Name*, bool>> losses;
  for (auto& [key, value] : open_.figures) {
    if (key == "value" && open_.is_labelled) key = open_.metric;
    if (!open_.split.empty() && !known(key).is_place) key.insert(0, open_.split + "_");
    Name& name = known(key);
    if (name.is_loss) losses.emplace_back(&name, value.has_value());
    if (!value) continue;
    name.by_record.add(static_cast<int64_t>(record), *value);
    if (!name.is_loss && !name.is_norm) company += std::hash<std::string>()(key);
    if (key == "epoch") place.epoch = value;
    place.has_loss = place.has_loss || name.is_loss;
    place.is_summary = place.is_summary || key == "train_runtime";
  }
  // Where tokens are counted, every line has the time so far.
  place.is_summary = place.is_summary && std::ranges::count(open_.figures, "loss", &Figure::name) == 0;
  place.has_loss = place.has_loss && !place.is_summary;
  // A null is absent, unless the record is in all else like one that had the loss.
  for (const auto& [loss, has_value] : losses) {
    if (has_value) loss->company = company;
    if (!has_value && !loss->by_record.empty() && loss->company == company && !loss->emptied_at)
      loss->emptied_at = record;
  }
  open_ = {};
}

bool Records::holds_a_loss() const {
  return std::ranges::any_of(names_, [](const auto& named) {
    const bool is_loss = named.second.is_loss || metric_named(named.first) == Metric::eval_loss;
    return is_loss && !named.second.by_record.empty();
  });
}

/// Each record's step is under the likeliest of the names that it has.
void Records::find_steps() {
  std::vector<std::string_view> keys;
  for (const auto& [key, name] : names_) {
    if (name.is_place) keys.push_back(key);
  }
  constexpr int kMostNames = 8;
  for (int tried = 0; tried < kMostNames; ++tried) {
    const std::optional<size_t> best = find_step_column(keys);
    if (!best) return;
    const Series& steps = names_.find(keys[*best])->second.by_record;
    for (size_t i = 0; i < steps.steps.size(); ++i) {
      std::optional<int64_t>& step = places_[steps.steps[i]].step;
      if (!step) step = whole_step(steps.values[i]);
      if (!step)
        throw BadInput(fmt::format("{}: {} is {:g}, not a whole number", log_.name, in_quotes(keys[*best]),
                                   steps.values[i]));
    }
    keys.erase(keys.begin() + static_cast<ptrdiff_t>(*best));
  }
}

void Records::number_through_epochs() {
  EpochNumbering epochs;
  for (const Place& place : places_) {
    if (place.step && place.has_loss) epochs.see(place.epoch, *place.step);
  }
  epochs.settle(log_);
  if (epochs.restarts()) total_steps_.reset();
  for (Place& place : places_) {
    if (place.step) place.step = epochs.step_in_run(place.epoch, *place.step);
  }
}

void Records::finish(const std::string& column) {
  if (std::ranges::none_of(places_, [](const Place& place) { return place.step.has_value(); }))
    throw BadInput(log_.name + ": it holds losses, but no key is named step, global_step or iteration");
  if (names_.contains(kSwiftStep) || names_.contains(kLlamaFactoryStep)) log_.averages_between_logs = true;
  // A Trainer's steps run on through its epochs.
  if (!log_.averages_between_logs) number_through_epochs();
  const bool has_summary = std::ranges::any_of(places_, &Place::is_summary);
  int64_t last_step = 0;
  size_t unplaced = 0;
  for (Place& place : places_) {
    if (place.is_summary && !place.step) place.step = last_step;
    last_step = place.step.value_or(last_step);
    unplaced += place.has_loss && !place.step ? 1 : 0;
  }
  if (unplaced > 0)
    log_.notes.push_back(fmt::format("{} of its losses have no step, and are left out", unplaced));

  NamedSeries all;
  for (auto& [key, name] : names_) {
    const Series points = std::move(name.by_record);
    Series& series = all[key];
    for (size_t i = 0; i < points.steps.size(); ++i) {
      if (const auto step = places_[points.steps[i]].step) series.add(*step, points.values[i]);
    }
    if (name.emptied_at && (column.empty() || column == key)) {
      throw BadInput(
          fmt::format("{}: {} is no number at step {}, and pandas and JavaScript save a NaN as null. Write "
                      "NaN there, or remove the record",
                      log_.name, in_quotes(key), places_[*name.emptied_at].step.value_or(0)));
    }
  }
  take_named_series(all, column, log_);
  if (total_steps_ && log_.first_step && !has_summary) note_progress(log_, last_step, *total_steps_);
}

}  // namespace accelbench
