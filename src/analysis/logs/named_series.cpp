// Logs that hold a series under each name, such as event files and JSON Lines.
#include <algorithm>
#include <cmath>

#include "analysis/logs/columns.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/logs/loss_choice.hpp"
#include "util/limits.hpp"

namespace accelbench {
namespace {

Series first_of_each_step(const Series& evaluations) {
  Series kept;
  for (size_t i = 0; i < evaluations.steps.size(); ++i)
    add_trainer_evaluation(kept, evaluations.steps[i], evaluations.values[i]);
  return kept;
}

}  // namespace

Series& named_series(NamedSeries& all, std::string_view name, const TrainingLog& log) {
  if (const auto found = all.find(name); found != all.end()) return found->second;
  if (all.size() >= limits::kLogColumns)
    limits::refuse_count(log.name, "the number of metrics", limits::kLogColumns);
  return all[std::string(name)];
}

void take_named_series(const NamedSeries& all, const std::string& column, TrainingLog& log,
                       std::string_view label) {
  std::vector<std::string_view> names;
  std::vector<const Series*> series;
  for (const auto& [name, points] : all) {
    if (points.empty()) continue;
    names.push_back(name);
    series.push_back(&points);
  }
  if (names.empty()) return;
  const ColumnRoles roles = assign_names(names, column, label, log);
  const auto is_fraction = [](double epoch) { return epoch != std::floor(epoch); };
  const bool is_trainer =
      log.averages_between_logs ||
      is_trainer_history(names,
                         roles.epoch && std::ranges::any_of(series[*roles.epoch]->values, is_fraction));
  const auto evaluations = [&](size_t i) { return is_trainer ? first_of_each_step(*series[i]) : *series[i]; };
  log.has_columns = true;
  log.averages_between_logs = is_trainer;
  if (is_trainer) log.first_step = 1;
  if (roles.train_loss) log.train_loss = *series[*roles.train_loss];
  if (roles.grad_norm) log.grad_norm = *series[*roles.grad_norm];
  if (roles.eval_loss) log.eval_loss = evaluations(*roles.eval_loss);
  for (const auto& [index, name] : roles.scores) score_series(log, name) = evaluations(index);
  if (!roles.has_other_runs) add_named_speeds(all, log);
}

}  // namespace accelbench
