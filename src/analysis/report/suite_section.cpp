// A suite's rows, and their history.
#include <cmath>
#include <ranges>

#include "analysis/report/plain_words.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/suite/argv.hpp"
#include "analysis/suite/run_cases.hpp"

namespace accelbench::report {
namespace {

using suite::cell;

constexpr size_t kMostSuiteRows = 2000;
constexpr size_t kMostEarlierRows = 200;
constexpr size_t kMostSuiteCharts = 6;

/// Ours and MAD's in words. A script's own name for its metric stays as it is.
std::string metric_words(const suite::Row& row) {
  static const std::map<std::string, std::string> kWords{
      {"tokens_per_second", "tokens/s"},        {"samples_per_second", "samples/s"},
      {"throughput_gen", "output tokens/s"},    {"throughput_tot", "input and output tokens/s"},
      {"throughput_prompt", "prompt tokens/s"}, {"median_ttft", "median ms to the first token"},
      {"median_tpot", "median ms per token"},   {"median_itl", "median ms between tokens"},
      {"median_e2el", "median ms per request"}};
  const std::string& metric = cell(row, "metric");
  if (const auto known = kWords.find(metric); known != kWords.end()) return known->second;
  return is_our_key(metric) ? plain_key(metric) : join_filled({metric, cell(row, "unit")});
}

/// The options of our own workloads in words, such as "batch size 2, tune". A script's stay as they are.
std::string args_words(const suite::Row& row) {
  const std::string& metric = cell(row, "metric");
  const bool is_ours =
      is_our_key(metric) || metric.starts_with("throughput_") || metric.starts_with("median_");
  const std::optional<suite::Strings> argv = is_ours ? suite::split_argv(cell(row, "args")) : std::nullopt;
  if (!argv || std::ranges::count(*argv, "--") > 0) return cell(row, "args");
  std::vector<std::string> options;
  for (const std::string& word : *argv) {
    if (word.starts_with("--")) {
      const size_t end = word.find('=');
      options.push_back(plain_key(replaced(word.substr(2, end - 2), "-", "_")) +
                        (end == std::string::npos ? "" : " " + word.substr(end + 1)));
    } else {
      (options.empty() ? options.emplace_back() : options.back() += " ") += word;
    }
  }
  return join(options);
}

/// Text that is no plain number stays as it is.
std::string rounded_cell(const suite::Row& row, const char* column) {
  const std::optional<double> figure = suite::number_in(row, column);
  return figure ? human_rate(*figure) : cell(row, column);
}

/// The columns that a script added, which may be all that tells its rows apart.
std::string own_cells_text(const SuiteFile& file, const suite::Row& row) {
  std::vector<std::string> parts;
  for (const std::string& column : file.columns) {
    const bool is_own = !suite::has_item(suite::perf_columns(), column) &&
                        !suite::has_item({"unit", "hourly_cost", suite::kPricedRate}, column);
    if (is_own) parts.push_back(after(column + " ", cell(row, column)));
  }
  return join_filled(parts);
}

std::string machine_text(const suite::Row& row) {
  const std::optional<double> devices = suite::number_in(row, "n_gpus");
  return join_filled({devices > 0.0 ? fmt::format("{:g} device{}", *devices, devices == 1 ? "" : "s") : "",
                      cell(row, "gpu_architecture"), cell(row, "training_precision"),
                      cell(row, "machine_name"), after("data ", cell(row, "dataname"))});
}

/// What a row shares with the one above it in its run is left blank.
Grid suite_grid(const SuiteFile& file, const std::vector<const SuiteRun*>& runs) {
  Grid grid{{{"Run"},
             text_column("Status"),
             {"Figure"},
             text_column("Metric"),
             {"Change"},
             text_column("Gate"),
             {"Tokens/s per dollar-hour"}}};
  const auto heading_of = [&](const suite::Row& row) {
    const std::string started = replaced(cell(row, "started_at").substr(0, 16), "T", " ");
    return std::array{cell(row, "model"), own_cells_text(file, row), args_words(row), machine_text(row),
                      started};
  };
  for (const SuiteRun* run : runs) {
    std::array<std::string, 5> above;
    for (const suite::Row& row : run->rows) {
      if (grid.rows.size() == kMostSuiteRows) {
        grid.rows.push_back({{"The table in the file has more rows."}});
        return grid;
      }
      const bool is_first = &row == &run->rows.front();
      const auto heading = heading_of(row);
      const bool is_continued = !is_first && heading == above && !run->has_failed();
      std::vector<std::string> details;
      for (size_t i = 1; i < heading.size(); ++i)
        details.push_back(i > 1 && heading[i] == above[i] ? "" : heading[i]);
      above = heading;
      const Cell status{capitalised(lowercase(cell(row, "status"))), "",
                        suite::is_success(row) ? Tone::good : Tone::bad};
      const std::optional<double> change = suite::number_in(row, "relative_change");
      const std::string gate = run->gate() == "not_comparable" ? "No baseline" : capitalised(run->gate());
      grid.rows.push_back({is_continued ? Cell() : verbatim(heading[0], join_filled(details, " · ")),
                           is_continued ? Cell() : status,
                           {rounded_cell(row, "performance")},
                           verbatim(metric_words(row)),
                           {change ? fmt::format("{:+.1f}%", 100 * *change) : ""},
                           is_first ? Cell{gate, "", run->gate_tone()} : Cell(),
                           {rounded_cell(row, suite::kPricedRate),
                            after("at ", if_known(suite::number_in(row, "hourly_cost"), dollar_text))}});
    }
  }
  return grid;
}

/// For each of these runs' first figures that has three or more successes.
void add_suite_charts(Section& section, const SuiteFile& file, const std::vector<const SuiteRun*>& newest) {
  std::map<std::string, std::vector<const SuiteRun*>> histories;
  for (const SuiteRun& run : file.runs) {
    if (!run.has_failed()) histories[run.entry].push_back(&run);
  }
  const auto figure_of = [&](const suite::Row& row) {
    return std::tuple(cell(row, "model"), cell(row, "metric"), own_cells_text(file, row));
  };
  size_t drawn = 0;
  for (const SuiteRun* last : newest) {
    const std::vector<const SuiteRun*>& history = histories[last->entry];
    if (history.size() < 3) continue;
    const suite::Row& shown = history.back()->rows.front();
    Line line{cell(shown, "model")};
    for (const SuiteRun* run : history) {
      const auto row = std::ranges::find(run->rows, figure_of(shown), figure_of);
      if (const std::optional<double> figure = row == run->rows.end() ? std::nullopt : suite::number_in(*row))
        line.points.push_back({static_cast<double>(line.points.size() + 1), *figure});
    }
    if (line.points.size() < 3) continue;
    if (drawn == 0) section.heading("History");
    const auto whole = [](double run) { return run == std::floor(run) ? shortened(run) : ""; };
    section.chart({{.title = "successful runs, the oldest first", .format = whole},
                   {metric_words(shown), true},
                   {line},
                   true});
    if (++drawn == kMostSuiteCharts) return;
  }
}

void add_suite(Section& section, const SuiteFile& file) {
  std::vector<const SuiteRun*> newest = file.newest();
  std::ranges::stable_sort(newest, std::greater(), &SuiteRun::tone);
  section.remark(
      "The newest run of each entry, the worst first. A change is against the baseline, and the gate is the "
      "verdict on the whole run. Times are in UTC.");
  section.table(suite_grid(file, newest));
  add_suite_charts(section, file, newest);
  std::vector<const SuiteRun*> earlier;
  size_t rows = 0;
  for (const SuiteRun& run : file.runs | std::views::reverse) {
    if (run.is_newest || rows >= kMostEarlierRows) continue;
    earlier.push_back(&run);
    rows += run.rows.size();
  }
  section.table(suite_grid(file, earlier), "Earlier runs");
  if (const size_t all = file.runs.size() - newest.size(); all > earlier.size())
    section.remark(fmt::format("These are the newest {} of {}. {} has them all.", earlier.size(),
                               counted(all, "earlier run"), file.name));
}

}  // namespace

void fill_suite(Section& section, const Inputs& inputs) {
  for (const SuiteFile& file : inputs.suites) {
    if (inputs.suites.size() > 1) section.heading(file.name);
    add_suite(section, file);
  }
}

}  // namespace accelbench::report
