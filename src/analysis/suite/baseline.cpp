#include "analysis/suite/baseline.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/suite/secrets.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// Takes --inject-fault out of a row's arguments. Returns whether it injected a fault.
bool remove_fault(Row& row) {
  const std::string option = "--inject-fault";
  if (!contains(cell(row, "args"), option)) return false;
  const Strings argv = split_argv(cell(row, "args")).value_or(Strings());
  Strings others;
  std::string fault = "none";
  for (size_t i = 0; i < argv.size(); ++i) {
    if (argv[i] == option && i + 1 < argv.size()) {
      fault = argv[++i];
    } else if (argv[i].starts_with(option + "=")) {
      fault = argv[i].substr(option.size() + 1);
    } else {
      others.push_back(argv[i]);
    }
  }
  row["args"] = quote_argv(others);
  return lowercase(fault) != "none";
}

/// Nothing unless the baseline ran on another architecture.
std::string move_note(const Row& earlier, const Row& row) {
  const std::string& architecture = cell(earlier, "gpu_architecture");
  const bool has_moved = !architecture.empty() && architecture != cell(row, "gpu_architecture");
  return has_moved ? "the baseline ran on " + architecture : "";
}

bool is_same_run(const Row& earlier, const Row& row) {
  const auto is_same = [&](const char* column) {
    return !cell(row, column).empty() && meaning_of(earlier, column) == meaning_of(row, column);
  };
  return is_same("test_duration") && is_same("performance");
}

/// The long history shows a slow slide, and its last few runs a fall after a gain. The row must pass both.
Judgement judge_by_history(History history, const Row& row,
                           const std::function<Judgement(const History&)>& judge) {
  constexpr size_t kRecentRuns = 3;
  const Row& newest = *history.front();
  std::erase_if(history, [&](const Row* earlier) { return is_same_run(*earlier, row); });
  const bool is_own_baseline = history.empty();
  if (is_own_baseline) history = {&newest};
  history.resize(std::min(history.size(), kLongestHistory));
  const auto with_figures = [&](const History& runs) {
    Judgement judgement = judge(runs);
    judgement.baseline = median_figure(runs);
    if (const double change = relative_change(*judgement.baseline, row); std::isfinite(change))
      judgement.change = change;
    return judgement;
  };
  Judgement judgement = with_figures(history);
  if (judgement.verdict != Verdict::fail && history.size() > kRecentRuns) {
    const Judgement recent = with_figures({history.begin(), history.begin() + kRecentRuns});
    if (recent.verdict == Verdict::fail) judgement = recent;
    judgement.is_past_limit = judgement.is_past_limit || recent.is_past_limit;
  }
  if (is_own_baseline) {
    judgement.verdict = Verdict::inconclusive;
    judgement.note = "the baseline's row is this very run; leave out --resume";
  }
  if (const std::string moved = move_note(newest, row); !moved.empty())
    judgement.note += judgement.note.empty() ? moved : "; " + moved;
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
        has_item(table_.columns, "status") ? is_success(row) : !cell(row, "performance").empty();
    const std::string gate = lowercase(cell(row, "gate"));
    const bool has_regressed = gate == kGateNames[static_cast<size_t>(Verdict::fail)] || gate == kSuspectGate;
    if (has_succeeded && !has_regressed && !remove_fault(row)) sound.push_back(std::move(row));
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

Judgements Baseline::judge_script(const Case& run, const CsvTable& measured) const {
  Judgements judged;
  Counterparts counterparts(table_, measured);
  std::set<const Row*> matched;
  for (const Row& row : measured.rows) {
    Judgement judgement;
    if (const History history = counterparts.of(row, judgement.note); !history.empty()) {
      matched.insert(history.front());
      judgement =
          judge_by_history(history, row, [&](const History& runs) { return judge_figure(run, runs, row); });
    }
    judged.rows.push_back(is_success(row) ? std::optional(judgement) : std::nullopt);
  }
  if (matched.empty() || run.multiple_results.empty()) return judged;
  const auto run_of = [](const Row& row) {
    return std::pair(cell(row, "started_at"), meaning_of(row, "test_duration"));
  };
  const auto newest_run = run_of(**matched.rbegin());
  for (const Row& row : table_.rows) {
    const bool is_of_that_run = cell(row, "model").starts_with(run.name + "_") &&
                                !cell(row, "test_duration").empty() && run_of(row) == newest_run;
    if (is_of_that_run && !matched.contains(&row))
      judged.lost_figures.push_back(fmt::format("{} ({})", cell(row, "model"), cell(row, "metric")));
  }
  return judged;
}

Judgement Baseline::judge_workload(const Case& run, Row row, const std::filesystem::path& result) const {
  remove_fault(row);
  const CsvTable measured{perf_columns(), {row}};
  std::string why_not;
  const History history = Counterparts(table_, measured).of(row, why_not);
  if (history.empty()) return {.note = why_not};
  // With its GPU lost, a workload may run a smaller model on the CPU, and faster.
  if (const std::string moved = move_note(*history.front(), row);
      !moved.empty() && cell(row, "gpu_architecture") == host_cpu().architecture)
    return {.note = moved + ", and this run on the CPU"};
  return judge_by_history(history, row, [&](const History& runs) { return judge_result(run, runs, result); });
}

}  // namespace accelbench::suite
