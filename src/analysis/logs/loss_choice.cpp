#include "analysis/logs/loss_choice.hpp"

#include <algorithm>
#include <map>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// In TensorBoard and W&B, the Trainer's names start with train/.
bool is_named(std::string_view column, std::string_view name) {
  return column.substr(column.starts_with("train/") ? column.find('/') + 1 : 0) == name;
}

bool has_column(std::span<const std::string_view> header, std::string_view name) {
  return std::ranges::any_of(header, [&](std::string_view column) { return is_named(column, name); });
}

/// Lightning logs a figure as NAME_step and NAME_epoch. Training is judged by steps, and an evaluation whole.
void drop_lightning_twins(Columns& columns) {
  std::map<std::string_view, Column*> by_step;
  const auto stem = [](const Column& column) { return column.name.substr(0, column.name.rfind('_')); };
  for (Column& column : columns) {
    if (column.name.ends_with("_step")) by_step[stem(column)] = &column;
  }
  for (Column& column : columns) {
    const auto twin = column.name.ends_with("_epoch") ? by_step.find(stem(column)) : by_step.end();
    if (twin == by_step.end()) continue;
    const bool is_evaluation = column.metric == Metric::eval_loss || column.metric == Metric::score;
    (is_evaluation ? *twin->second : column).metric = Metric::other;
  }
}

/// Whether the table is the log_history of a Trainer that finished, whose last row sums up the run.
bool has_trainer_summary(std::span<const std::string_view> header) {
  return has_column(header, "loss") &&
         (has_column(header, "train_runtime") || has_column(header, "total_flos"));
}

std::string listed(const Columns& columns) {
  constexpr size_t kMostListed = 100;
  std::string text;
  for (const Column& column : std::span(columns).first(std::min(columns.size(), kMostListed)))
    text += "\n  " + in_quotes(column.name);
  return columns.size() > kMostListed ? fmt::format("{}\n  and {} more", text, columns.size() - kMostListed)
                                      : text;
}

}  // namespace

Columns columns_of(std::span<const std::string_view> header) {
  const bool has_summary = has_trainer_summary(header);
  Columns columns;
  for (const std::string_view name : header) {
    const size_t dash = name.rfind(" - ");
    const bool has_run = dash != std::string_view::npos;
    const std::string_view metric = name.substr(has_run ? dash + 3 : 0);
    columns.push_back({columns.size(), name, name.substr(0, has_run ? dash : 0), metric,
                       has_summary && is_named(name, "train_loss") ? Metric::other : metric_named(metric)});
  }
  drop_lightning_twins(columns);
  return columns;
}

Columns likeliest_losses(const Columns& columns) {
  for (const Metric metric : {Metric::train_loss, Metric::eval_loss, Metric::unnamed}) {
    Columns found = columns_where(columns, [&](const Column& column) { return column.metric == metric; });
    if (!found.empty()) return found;
  }
  return {};
}

Column choose_loss(const Columns& columns, const std::string& wanted, const std::string& file) {
  Columns found = likeliest_losses(columns);
  const Columns choices = found.empty() ? columns : found;
  if (!wanted.empty()) {
    found = columns_where(columns, [&](const Column& column) { return column.name == wanted; });
    if (found.empty())
      found = columns_where(
          columns, [&](const Column& column) { return lowercase(column.name) == lowercase(wanted); });
    if (found.empty())
      found = likeliest_losses(
          columns_where(columns, [&](const Column& column) { return column.run == wanted; }));
  }
  if (found.size() == 1) return found.front();
  if (!found.empty())
    throw BadInput(
        fmt::format("{}: several columns hold a loss; choose one with --column:{}", file, listed(found)));
  throw BadInput(
      fmt::format("{}: no column is named {}; choose one with --column, once for each file if they differ:{}",
                  file, wanted.empty() ? "as a loss" : in_quotes(wanted), listed(choices)));
}

bool is_trainer_history(std::span<const std::string_view> header, bool has_fractional_epochs) {
  return std::ranges::count(header, "train/global_step") > 0 || has_trainer_summary(header) ||
         (has_column(header, "loss") && has_column(header, "learning_rate") && has_fractional_epochs);
}

}  // namespace accelbench
