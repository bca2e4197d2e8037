#include <ranges>

#include "analysis/suite/baseline.hpp"
#include "util/text.hpp"

namespace accelbench::suite {

std::string meaning_of(const Row& row, const std::string& column) {
  const std::string& text = cell(row, column);
  if (column == "args") {
    if (const std::optional<Strings> argv = split_argv(text)) return "=" + quote_argv(*argv);
  } else if (const std::optional<double> number = number_in(row, column); number && column != "model") {
    return fmt::format("={}", *number == 0 ? 0 : *number);
  }
  return "'" + text;
}

Counterparts::RowGroup* Counterparts::RowGroup::alike(const Row& model, const std::string& column) {
  const auto [split, is_new] = parts.try_emplace(column);
  if (is_new) {
    for (const Row* row : rows) split->second[meaning_of(*row, column)].rows.push_back(row);
  }
  return &split->second[meaning_of(model, column)];
}

Counterparts::Counterparts(const CsvTable& baseline, const CsvTable& measured)
    : known_columns_(baseline.columns.begin(), baseline.columns.end()), own_columns_(measured.columns) {
  for (const Row& row : baseline.rows) baseline_.rows.push_back(&row);
  for (const Row& row : measured.rows) measured_.rows.push_back(&row);
  std::erase_if(own_columns_, [](const std::string& column) { return has_item(perf_columns(), column); });
}

History Counterparts::of(const Row& row, std::string& why_not) {
  RowGroup* earlier = baseline_.alike(row, "model")->alike(row, "metric");
  RowGroup* siblings = measured_.alike(row, "model")->alike(row, "metric");
  why_not = "the baseline has no row with this model and metric";
  const auto narrow_by = [&](const std::string& column) {
    if (earlier->rows.empty() || !known_columns_.contains(column)) return;
    why_not = fmt::format("the baseline's {} is {}, not {}", column,
                          in_quotes(cell(*earlier->rows.back(), column)), in_quotes(cell(row, column)));
    earlier = earlier->alike(row, column);
    siblings = siblings->alike(row, column);
  };
  narrow_by("args");
  narrow_by("n_gpus");
  if (!cell(row, "training_precision").empty()) narrow_by("training_precision");
  if (RowGroup* same = earlier->alike(row, "gpu_architecture"); !same->rows.empty()) earlier = same;
  RowGroup* const all_siblings = siblings;
  RowGroup* const all_runs = earlier;
  History history;
  std::set<const RowGroup*> seen;
  for (const Row* newest : all_runs->rows | std::views::reverse) {
    // The rows of one run share its start and its duration.
    earlier = all_runs->alike(*newest, "started_at")->alike(*newest, "test_duration");
    if (!seen.insert(earlier).second) continue;
    siblings = all_siblings;
    // A script may give one name to several rows, and tell them apart in columns of its own.
    for (const std::string& column : own_columns_) {
      if (earlier->rows.size() > 1 || siblings->rows.size() > 1) narrow_by(column);
    }
    if (earlier->rows.empty()) break;
    why_not = "no column tells it from another row of this run";
    if (siblings->rows.size() > 1) break;
    history.push_back(earlier->rows.back());
    if (cell(*history.back(), "gate").empty() || history.size() > kLongestHistory) break;
  }
  return history;
}

}  // namespace accelbench::suite
