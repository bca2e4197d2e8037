#include "analysis/suite/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "accelbench/error.hpp"
#include "analysis/suite/counterparts.hpp"
#include "analysis/suite/figure_gate.hpp"
#include "analysis/suite/result_gate.hpp"
#include "analysis/suite/secrets.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

using Gate = Judgement::Gate;

/// Takes --inject-fault out of a row's arguments. Returns whether it planted a fault.
bool remove_fault(Row& row) {
  const std::string option = "--inject-fault";
  if (!contains(cell(row, "args"), option)) return false;
  const Words words = split_words(cell(row, "args")).value_or(Words());
  Words others;
  std::string fault = "none";
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) {
      fault = words[++i];
    } else if (words[i].starts_with(option + "=")) {
      fault = words[i].substr(option.size() + 1);
    } else {
      others.push_back(words[i]);
    }
  }
  row["args"] = quote_words(others);
  return lowercase(fault) != "none";
}

/// Nothing unless the baseline ran on another architecture.
std::string move_note(const Row& earlier, const Row& row) {
  const std::string& architecture = cell(earlier, "gpu_architecture");
  const bool has_moved = !architecture.empty() && architecture != cell(row, "gpu_architecture");
  return has_moved ? "the baseline ran on " + architecture : "";
}

/// Adds what the two rows themselves say.
Judgement with_rows(Judgement judgement, const Row& earlier, const Row& row) {
  const double before = number_in(earlier).value();
  const double now = number_in(row).value_or(NAN);
  const double change = now == before ? 0 : (now - before) / std::abs(before);
  judgement.baseline = before;
  if (std::isfinite(change)) judgement.change = change;
  const auto is_same = [&](const char* column) {
    return !cell(row, column).empty() && meaning_of(earlier, column) == meaning_of(row, column);
  };
  if (is_same("test_duration") && is_same("performance")) {
    judgement.gate = Gate::inconclusive;
    judgement.note = "the baseline's row is this very run; leave out --resume";
  }
  const std::string moved = move_note(earlier, row);
  judgement.note += fmt::format("{}{}", judgement.note.empty() || moved.empty() ? "" : "; ", moved);
  return judgement;
}

}  // namespace

Baseline::Baseline(const std::filesystem::path& path, double max_regression)
    : table_(read_csv_table(path)),
      folder_(std::filesystem::weakly_canonical(path).parent_path()),
      max_regression_(max_regression) {
  mask_rows(table_);  // as the new rows are, so that the two match
  std::vector<Row> sound;
  for (Row& row : table_.rows) {
    const bool has_succeeded =
        has_word(table_.columns, "status") ? is_success(row) : !cell(row, "performance").empty();
    if (has_succeeded && !remove_fault(row)) sound.push_back(std::move(row));
  }
  table_.rows = std::move(sound);
  if (table_.rows.empty()) throw BadInput(path.string() + " has no successful row to serve as a baseline");
  for (const Row& row : table_.rows) {
    if (number_in(row)) continue;
    throw BadInput(fmt::format("{}: the performance of {} is {}; write it as a plain number, such as 1234.5",
                               path.string(), in_quotes(cell(row, "model")),
                               in_quotes(cell(row, "performance"))));
  }
}

std::vector<std::optional<Judgement>> Baseline::judge(const Case& run, const CsvTable& measured) const {
  std::vector<std::optional<Judgement>> judgements(measured.rows.size());
  Counterparts counterparts(table_, measured);
  for (size_t i = 0; i < measured.rows.size(); ++i) {
    const Row& row = measured.rows[i];
    if (!is_success(row)) continue;
    Judgement& judgement = judgements[i].emplace();
    const Row* earlier = counterparts.of(row, judgement.note);
    if (earlier != nullptr)
      judgement = with_rows(judge_figure(run, *earlier, row, max_regression_), *earlier, row);
  }
  return judgements;
}

Judgement Baseline::judge_workload(const Case& run, Row row, const std::filesystem::path& result) const {
  remove_fault(row);
  const CsvTable measured{perf_columns(), {row}};
  std::string why_not;
  const Row* earlier = Counterparts(table_, measured).of(row, why_not);
  if (earlier == nullptr) return {.note = why_not};
  // With its GPU lost, a workload may run a smaller model on the CPU, and faster.
  if (const std::string moved = move_note(*earlier, row);
      !moved.empty() && cell(row, "gpu_architecture") == host_cpu().architecture)
    return {.note = moved + ", and this run on the CPU"};
  const size_t repeats = std::count_if(table_.rows.data(), earlier, [&](const Row& other) {
    return cell(other, "model") == cell(*earlier, "model") &&
           cell(other, "performance") == cell(*earlier, "performance");
  });
  return with_rows(compare_results(run, {*earlier, repeats, folder_}, result, max_regression_), *earlier,
                   row);
}

Words Baseline::lost_figures(const Case& run, const CsvTable& measured) const {
  Counterparts counterparts(table_, measured);
  std::set<const Row*> matched;
  for (const Row& row : measured.rows) {
    std::string unused;
    if (const Row* earlier = counterparts.of(row, unused)) matched.insert(earlier);
  }
  if (matched.empty() || run.multiple_results.empty()) return {};
  const Row& newest = **matched.rbegin();
  Words lost;
  for (const Row& row : table_.rows) {
    const bool is_of_that_run = cell(row, "model").starts_with(run.name + "_") &&
                                !cell(row, "test_duration").empty() &&
                                meaning_of(row, "test_duration") == meaning_of(newest, "test_duration");
    if (is_of_that_run && !matched.contains(&row))
      lost.push_back(fmt::format("{} ({})", cell(row, "model"), cell(row, "metric")));
  }
  return lost;
}

}  // namespace accelbench::suite
