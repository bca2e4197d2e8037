#include "analysis/logs/columns.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/logs/loss_choice.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// MLflow names the metric of its `value` in another column. TensorBoard calls every metric Value, and may
/// name the file run-RUN-tag-METRIC.csv.
Metric metric_of_unnamed(const Column& column, std::string_view label, bool is_chosen, TrainingLog& log) {
  const size_t tag = log.name.rfind("-tag-");
  const std::string_view name =
      label.empty() && tag != std::string::npos ? std::string_view(log.name).substr(tag) : label;
  const Metric metric = metric_named(name);
  if (metric == Metric::train_loss || metric == Metric::eval_loss) return metric;
  if (!name.empty() && !is_chosen) {
    throw BadInput(fmt::format(
        "{}: {} is not a loss. Export the loss alone, or if this is one, give --column {}", log.name,
        label.empty() ? "the tag in its name" : "its metric " + in_quotes(label), column.name));
  }
  if (!is_chosen)
    log.notes.push_back(fmt::format("the column {} is taken as the training loss", in_quotes(column.name)));
  return Metric::train_loss;
}

/// The other figures of the loss's run: those of its W&B run, or those that share a prefix with it, as
/// h100_eval_loss does with h100_loss beside mi300x_loss.
Columns figures_beside(const Column& loss, const Columns& columns, bool has_other_runs) {
  Columns figures = columns_where(columns, [&](const Column& column) {
    return column.run == loss.run && column.index != loss.index &&
           (column.metric == Metric::grad_norm || column.metric == Metric::eval_loss ||
            column.metric == Metric::score);
  });
  const std::string name = lowercase(loss.metric_name);
  const std::string prefix = name.substr(0, std::min(name.find("train"), name.find("loss")));
  if (!has_other_runs || loss.metric != Metric::train_loss) return figures;
  Columns prefixed = columns_where(
      figures, [&](const Column& column) { return lowercase(column.metric_name).starts_with(prefix); });
  for (Column& column : prefixed) column.metric_name.remove_prefix(prefix.size());
  return prefixed.empty() ? figures : prefixed;
}

/// The one column of a metric, or the one of several that has a plain name.
std::optional<size_t> column_of(Metric metric, const Columns& figures) {
  Columns found = columns_where(figures, [&](const Column& column) { return column.metric == metric; });
  if (found.size() > 1)
    found = columns_where(found, [](const Column& column) { return is_plain_name(column.metric_name); });
  return found.size() == 1 ? std::optional(found.front().index) : std::nullopt;
}

}  // namespace

ColumnRoles assign_columns(const TableLayout& table, const std::string& wanted, TrainingLog& log) {
  csv::Reader first_row("", ',');
  table.for_each_row([&](const csv::Reader& row) { return !table.has_step(first_row = row); });
  std::string_view label;
  const auto labelled = std::ranges::find_if(table.header, names_a_metric);
  if (labelled != table.header.end()) label = first_row.cell(labelled - table.header.begin());
  ColumnRoles roles = assign_names(table.header, wanted, label, log);
  for (size_t column = 0; column < table.header.size(); ++column) {
    const std::string name = lowercase(table.header[column]);
    if (names_a_metric(name) || name == "run") roles.labels.push_back(column);
    if (name == "eval_runtime") roles.eval_runtime = column;
  }
  if (table.header[table.step_column] == "Step" && roles.is_wandb_export)
    log.notes.emplace_back(
        "W&B's Step may count calls of the logger; export with the global step as the x axis");
  return roles;
}

ColumnRoles assign_names(std::span<const std::string_view> names, const std::string& wanted,
                         std::string_view label, TrainingLog& log) {
  const Columns columns = columns_of(names);
  const Column loss = choose_loss(columns, wanted, log.name);
  ColumnRoles roles{.epoch = find_epoch_column(names),
                    .has_other_runs = likeliest_losses(columns).size() > 1,
                    .is_wandb_export = !loss.run.empty()};
  const Metric metric =
      loss.metric == Metric::unnamed ? metric_of_unnamed(loss, label, !wanted.empty(), log) : loss.metric;
  if (!wanted.empty()) log.name += fmt::format(" [{}]", loss.name);

  const Columns figures = figures_beside(loss, columns, roles.has_other_runs);
  if (metric == Metric::eval_loss) {
    roles.eval_loss = loss.index;
  } else {
    roles.train_loss = loss.index;
    roles.grad_norm = column_of(Metric::grad_norm, figures);
    roles.eval_loss = column_of(Metric::eval_loss, figures);
    if (!roles.grad_norm && std::ranges::count(figures, Metric::grad_norm, &Column::metric) > 0)
      log.notes.emplace_back(
          "several columns hold a gradient norm, and none is used; name the whole model's grad_norm");
  }
  for (const Column& column : figures) {
    // Beside a chosen evaluation loss, the others may be other runs'.
    const bool is_other_set =
        column.metric == Metric::eval_loss && roles.train_loss && column.index != roles.eval_loss;
    if (column.metric == Metric::score || is_other_set)
      roles.scores.emplace_back(column.index, column.metric_name);
  }
  return roles;
}

}  // namespace accelbench
