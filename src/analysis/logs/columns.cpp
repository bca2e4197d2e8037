#include "analysis/logs/columns.hpp"

#include <algorithm>
#include <cctype>

#include "accelbench/error.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

/// " train global step " for "Train/globalStep": lower case, with a space on each side of each word.
std::string words_of(std::string_view name) {
  std::string words = " ";
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    const bool is_letter = std::isalpha(c) != 0;
    const bool starts_word = std::isupper(c) != 0 && std::islower(previous) != 0;
    if ((!is_letter || starts_word) && words.back() != ' ') words += ' ';
    if (is_letter) words += static_cast<char>(std::tolower(c));
    previous = c;
  }
  return words.back() == ' ' ? words : words + ' ';
}

bool has_word(std::string_view words, std::initializer_list<const char*> choices) {
  return std::ranges::any_of(
      choices, [&](auto word) { return contains(words, std::string(" ").append(word).append(" ")); });
}

/// W&B names a column "RUN - METRIC".
struct Column {
  size_t index;
  std::string_view name;
  std::string_view run;
  Metric metric;
};
using Columns = std::vector<Column>;

Columns columns_of(std::span<const std::string_view> header) {
  Columns columns;
  for (const std::string_view name : header) {
    const size_t dash = name.rfind(" - ");
    const bool has_run = dash != std::string_view::npos;
    columns.push_back({columns.size(), name, name.substr(0, has_run ? dash : 0),
                       metric_named(name.substr(has_run ? dash + 3 : 0))});
  }
  return columns;
}

template <typename Predicate>
Columns those(Columns columns, Predicate is_kept) {
  std::erase_if(columns, [&](const Column& column) { return !is_kept(column); });
  return columns;
}

/// The training losses; or failing those, whatever else may be a loss.
Columns likeliest_losses(const Columns& columns) {
  for (const Metric metric : {Metric::train_loss, Metric::eval_loss, Metric::unnamed}) {
    Columns found = those(columns, [&](const Column& column) { return column.metric == metric; });
    if (!found.empty()) return found;
  }
  return {};
}

std::string listed(const Columns& columns) {
  constexpr size_t kMostListed = 100;
  std::string text;
  for (const Column& column : std::span(columns).first(std::min(columns.size(), kMostListed)))
    text += "\n  " + in_quotes(column.name);
  return columns.size() > kMostListed ? concat(text, "\n  and ", columns.size() - kMostListed, " more")
                                      : text;
}

Column choose_loss(const Columns& columns, const std::string& wanted, const std::string& file) {
  Columns found = likeliest_losses(columns);
  const Columns choices = found.empty() ? columns : found;
  if (!wanted.empty()) {
    found = those(columns, [&](const Column& column) { return column.name == wanted; });
    if (found.empty())
      found =
          those(columns, [&](const Column& column) { return lowercase(column.name) == lowercase(wanted); });
    if (found.empty())
      found = likeliest_losses(those(columns, [&](const Column& column) { return column.run == wanted; }));
  }
  if (found.size() == 1) return found.front();
  if (!found.empty())
    throw BadInput(concat(file, ": several columns hold a loss; choose one with --column:", listed(found)));
  throw BadInput(concat(file, ": no column is named ", wanted.empty() ? "as a loss" : in_quotes(wanted),
                        "; choose one with --column, once for each file if they differ:", listed(choices)));
}

/// TensorBoard calls every metric Value, and names the file run-RUN-tag-METRIC.csv.
Metric metric_of_unnamed(const Column& column, bool is_chosen, TrainingLog& log) {
  const size_t tag = log.name.rfind("-tag-");
  const Metric tagged = tag == std::string::npos ? Metric::other : metric_named(log.name.substr(tag));
  if (tagged == Metric::train_loss || tagged == Metric::eval_loss) return tagged;
  if (tag != std::string::npos && !is_chosen) {
    throw BadInput(
        concat(log.name, ": the tag in its name is not a loss. If it is one, give --column ", column.name));
  }
  log.notes.push_back(concat("the column ", in_quotes(column.name), " is taken as the training loss"));
  return Metric::train_loss;
}

}  // namespace

Metric metric_named(std::string_view name) {
  const std::string words = words_of(name);
  if (name.ends_with("__MIN") || name.ends_with("__MAX")) return Metric::other;
  if (words == " value ") return Metric::unnamed;
  if (has_word(words, {"grad norm", "gradient norm", "gradnorm"})) return Metric::grad_norm;
  if (!has_word(words, {"loss"}) ||
      has_word(words, {"scale", "aux", "auxiliary", "z", "balancing", "router"}))
    return Metric::other;
  const bool is_evaluation = has_word(words, {"eval", "evaluation", "val", "valid", "validation", "test"});
  return is_evaluation ? Metric::eval_loss : Metric::train_loss;
}

std::optional<size_t> find_step_column(std::span<const std::string_view> header) {
  // Beside a global step, W&B's own Step counts calls of the logger.
  for (const std::string_view wanted :
       {" train global step ", " trainer global step ", " global step ", " train step ", " training step ",
        " step ", " steps ", " iteration ", " iterations ", " iter "}) {
    const auto found = std::ranges::find(header, wanted, words_of);
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

bool has_loss_column(std::span<const std::string_view> header) {
  return !likeliest_losses(columns_of(header)).empty();
}

ColumnRoles assign_columns(std::span<const std::string_view> header, const std::string& wanted,
                           TrainingLog& log) {
  const Columns columns = columns_of(header);
  const Column loss = choose_loss(columns, wanted, log.name);
  const Metric metric =
      loss.metric == Metric::unnamed ? metric_of_unnamed(loss, !wanted.empty(), log) : loss.metric;
  if (!wanted.empty()) log.name += concat(" [", loss.name, "]");

  const auto beside_loss = [&](Metric sought) -> std::optional<size_t> {
    const Columns found = those(
        columns, [&](const Column& column) { return column.metric == sought && column.run == loss.run; });
    if (found.size() > 1) {
      log.notes.push_back(concat("left out ", in_quotes(found[0].name), " and ", in_quotes(found[1].name),
                                 ", since either might belong to the loss"));
    }
    return found.size() == 1 ? std::optional(found.front().index) : std::nullopt;
  };
  ColumnRoles roles{.step = *find_step_column(header),
                    .has_other_runs = likeliest_losses(columns).size() > 1};
  for (const Column& column : columns) {
    const std::string name = lowercase(column.name);
    if (name == "tag" || name == "key" || name == "metric" || name == "run")
      roles.labels.push_back(column.index);
  }
  // That name is Transformers', which logs means.
  log.averages_between_logs = header[roles.step] == "train/global_step";
  if (header[roles.step] == "Step" && !loss.run.empty()) {
    log.notes.emplace_back(
        "W&B's Step may count calls of the logger; export with the global step as the x axis");
  }
  if (metric == Metric::eval_loss) {
    roles.eval_loss = loss.index;
  } else {
    roles.train_loss = loss.index;
    roles.grad_norm = beside_loss(Metric::grad_norm);
    roles.eval_loss = beside_loss(Metric::eval_loss);
  }
  return roles;
}

}  // namespace accelbench
