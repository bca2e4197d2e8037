#include "analysis/suite/baseline.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "accelbench/error.hpp"
#include "core/host.hpp"
#include "core/text.hpp"

namespace accelbench::suite {
namespace {

/// Equal for cells that mean the same. Other programs write 8 as 8.0, and space and quote arguments in their
/// own way.
std::string meaning_of(const Row& row, const std::string& column) {
  const std::string& text = cell(row, column);
  if (column == "args") {
    if (const std::optional<Words> words = split_words(text)) return "=" + quote_words(*words);
  } else if (const std::optional<double> number = parse_performance(text); number && column != "model") {
    return "=" + number_text(*number == 0 ? 0 : *number);
  }
  return "'" + text;
}

/// Some rows of a sheet. They are split by a column only once, however many rows look for their like.
struct RowGroup {
  std::vector<const Row*> rows;
  std::map<std::string, std::map<std::string, RowGroup>> parts;  ///< by column, then by meaning

  RowGroup* alike(const Row& model, const std::string& column) {
    const auto [split, is_new] = parts.try_emplace(column);
    if (is_new) {
      for (const Row* row : rows) split->second[meaning_of(*row, column)].rows.push_back(row);
    }
    return &split->second[meaning_of(model, column)];
  }
};

/// Finds the baseline's row for each row of one run.
class Counterparts {
 public:
  Counterparts(const Sheet& baseline, const Sheet& measured)
      : known_columns_(baseline.columns.begin(), baseline.columns.end()), own_columns_(measured.columns) {
    for (const Row& row : baseline.rows) baseline_.rows.push_back(&row);
    for (const Row& row : measured.rows) measured_.rows.push_back(&row);
    std::erase_if(own_columns_, [](const std::string& column) { return has_word(perf_columns(), column); });
  }

  const Row* of(const Row& row, std::string& why_not) {
    RowGroup* earlier = baseline_.alike(row, "model")->alike(row, "metric");
    RowGroup* siblings = measured_.alike(row, "model")->alike(row, "metric");
    why_not = "the baseline has no such model and metric";
    const auto narrow_by = [&](const std::string& column) {
      if (earlier->rows.empty() || !known_columns_.contains(column)) return;
      why_not = concat("the baseline's ", column, " is ", in_quotes(cell(*earlier->rows.back(), column)),
                       ", not ", in_quotes(cell(row, column)));
      earlier = earlier->alike(row, column);
      siblings = siblings->alike(row, column);
    };
    narrow_by("args");
    narrow_by("n_gpus");
    if (!cell(row, "training_precision").empty()) narrow_by("training_precision");
    if (RowGroup* same = earlier->alike(row, "gpu_architecture"); !same->rows.empty()) earlier = same;
    // The rows of one run share its duration.
    if (!earlier->rows.empty()) earlier = earlier->alike(*earlier->rows.back(), "test_duration");
    // A script may give one name to several rows, and tell them apart in columns of its own.
    for (const std::string& column : own_columns_) {
      if (earlier->rows.size() > 1 || siblings->rows.size() > 1) narrow_by(column);
    }
    if (earlier->rows.empty()) return nullptr;
    why_not = "nothing tells it from another row of this run";
    return siblings->rows.size() > 1 ? nullptr : earlier->rows.back();
  }

 private:
  std::set<std::string> known_columns_;
  Words own_columns_;
  RowGroup baseline_;
  RowGroup measured_;
};

}  // namespace

Better better_way(const std::string& metric) {
  std::string spaced;
  for (const char c : lowercase(metric))
    spaced += c == '/' ? " per " : std::string(1, std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : ' ');
  const Words times = split_list("ns us ms s sec secs second seconds min minute minutes hour hours", ' ');
  const Words gains = split_list("throughput tflops gflops flops mfu tps qps fps bandwidth accuracy", ' ');
  const Words costs = split_list("latency time duration ttft tpot itl e2el memory errors failures", ' ');
  bool is_gain = false;
  bool is_cost = false;
  std::string previous;
  for (const std::string& word : split_list(spaced, ' ')) {
    const bool is_time = has_word(times, word);
    is_gain |= has_word(gains, word) || (is_time && previous == "per");
    is_cost |= has_word(costs, word) || (is_time && previous != "per");
    previous = word;
  }
  if (is_gain == is_cost) return Better::neither;
  return is_gain ? Better::higher : Better::lower;
}

Baseline::Baseline(const std::filesystem::path& path, double max_regression)
    : sheet_(read_sheet(path)), max_regression_(max_regression) {
  std::erase_if(sheet_.rows, [&](const Row& row) {
    return has_word(sheet_.columns, "status") ? !is_success(row) : cell(row, "performance").empty();
  });
  if (sheet_.rows.empty()) throw BadInput(path.string() + " has no successful row to serve as a baseline");
  for (const Row& row : sheet_.rows) {
    if (parse_performance(cell(row, "performance"))) continue;
    throw BadInput(concat(path.string(), ": the performance of ", in_quotes(cell(row, "model")), " is ",
                          in_quotes(cell(row, "performance")),
                          "; write it as a plain number, such as 1234.5"));
  }
}

std::vector<std::optional<Judgement>> Baseline::judge(const Case& run, const Sheet& measured) const {
  std::vector<std::optional<Judgement>> judgements(measured.rows.size());
  Counterparts counterparts(sheet_, measured);
  for (size_t i = 0; i < measured.rows.size(); ++i) {
    const Row& row = measured.rows[i];
    if (!is_success(row)) continue;
    Judgement& judgement = judgements[i].emplace();
    const Row* earlier = counterparts.of(row, judgement.note);
    if (earlier == nullptr) continue;
    const std::string& architecture = cell(*earlier, "gpu_architecture");
    const bool has_moved = !architecture.empty() && architecture != cell(row, "gpu_architecture");
    judgement.note = has_moved ? "the baseline ran on " + architecture : "";
    // With its GPU lost, a workload may run a smaller model on the CPU, and faster.
    if (has_moved && !run.workload.empty() && cell(row, "gpu_architecture") == host_cpu().architecture) {
      judgement.note += ", and this run on the CPU";
      continue;
    }

    const double before = parse_performance(cell(*earlier, "performance")).value();
    const double now = parse_performance(cell(row, "performance")).value();
    const double change = now == before ? 0 : (now - before) / std::abs(before);
    Better way = better_way(cell(row, "metric"));
    if (const auto stated = run.better.find(cell(row, "metric")); stated != run.better.end())
      way = stated->second == "higher" ? Better::higher : Better::lower;
    const double worsening = way == Better::neither ? std::abs(change)
                             : way == Better::lower ? change
                                                    : -change;
    // The allowance keeps a change of exactly the limit from failing by rounding.
    const bool passes = worsening <= max_regression_ + 1e-12;

    Words notes;
    if (!passes) {
      notes.push_back(concat("it was ", human_rate(before), ", and may move by ",
                             significant(100 * max_regression_, 4),
                             way == Better::neither ? "% either way" : "%"));
    }
    if (has_moved) notes.push_back(judgement.note);
    judgement = {passes ? Judgement::Gate::pass : Judgement::Gate::regression, before,
                 std::isfinite(change) ? std::optional(change) : std::nullopt, join(notes, "; ")};
  }
  return judgements;
}

Words Baseline::lost_figures(const Case& run, const Sheet& measured) const {
  Counterparts counterparts(sheet_, measured);
  std::set<const Row*> matched;
  for (const Row& row : measured.rows) {
    std::string unused;
    if (const Row* earlier = counterparts.of(row, unused)) matched.insert(earlier);
  }
  if (matched.empty() || run.multiple_results.empty()) return {};
  const Row& newest = **matched.rbegin();
  Words lost;
  for (const Row& row : sheet_.rows) {
    const bool is_of_that_run = cell(row, "model").starts_with(run.name + "_") &&
                                !cell(row, "test_duration").empty() &&
                                meaning_of(row, "test_duration") == meaning_of(newest, "test_duration");
    if (is_of_that_run && !matched.contains(&row))
      lost.push_back(concat(cell(row, "model"), " (", cell(row, "metric"), ")"));
  }
  return lost;
}

}  // namespace accelbench::suite
