// MAD's table of a metric a row: the CSV of its vLLM script, or a perf.csv that took those rows in.
#include <cmath>
#include <sstream>

#include "analysis/logs/table_layout.hpp"
#include "analysis/serving/mad_table.hpp"
#include "analysis/serving/workloads.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

/// Where the row's figure belongs. Null for a metric that is not of serving.
std::optional<double>* figure_of(const MadTable& table, Point& point) {
  const std::string metric = lowercase(table.cell("metric"));
  if (metric == "throughput_gen") return &point.output_tokens_per_sec;
  if (metric == "throughput_tot") return &point.total_tokens_per_sec;
  if (metric == "latency") return table.scenario() == Scenario::batch ? &point.e2e_ms.mean : nullptr;
  for (const auto& [name, latency] : {std::pair("_ttft", &point.ttft_ms),
                                      {"_tpot", &point.tpot_ms},
                                      {"_itl", &point.itl_ms},
                                      {"_e2el", &point.e2e_ms}}) {
    if (!metric.ends_with(name)) continue;
    if (const auto statistic = value_named<Statistic>(replaced(metric, name, "")))
      return std::array{&latency->mean, &latency->median, &latency->p90, &latency->p99}.at(
          static_cast<size_t>(*statistic));
  }
  return nullptr;
}

/// Nothing if the run failed.
std::optional<double> performance_of(const MadTable& table, csv::DecimalMark& mark) {
  const std::string text = table.cell("performance");
  if (text.empty() || lowercase(table.cell("status")).starts_with("fail")) return std::nullopt;
  const std::optional<double> value = csv::parse_measurement(text);
  if (!value || !std::isfinite(*value) || *value < 0)
    table.refuse("performance", "it must be a number of 0 or more");
  const bool may_be_grouped = csv::decimal_mark_of(text) == ',' && text.size() - text.find(',') == 4 &&
                              text.size() <= 7 && text[0] != '0' && table.row.delimiter() != ';';
  if (may_be_grouped || !mark.agrees(table.row.cell(table.columns.at("performance"))))
    table.refuse("performance",
                 "that mark may part thousands or decimals; save the numbers without grouping");
  return value;
}

/// The word after the first of `options` in a command line.
std::string option_value(const std::string& command, std::initializer_list<std::string_view> options) {
  std::istringstream words(replaced(replaced(command, "=", " "), ";", " "));
  for (std::string word; words >> word;) {
    if (std::ranges::count(options, word) > 0 && words >> word) return word;
  }
  return "";
}

struct MadRun {
  Point point;
  std::optional<int64_t> devices;
  std::set<std::string> metrics;  ///< that its rows have named so far
};

/// `cmd` may hold a token, so it is never copied.
MadRun run_of(const MadTable& table) {
  const Scenario scenario = *table.scenario();
  const char* load = scenario == Scenario::online  ? "max_concurrency"
                     : scenario == Scenario::batch ? "bs"
                                                   : "num_prompts";
  MadRun run{{.scenario = scenario,
              .model = table.cell("model"),
              .precision = precision_name(
                  table.cell(table.cell("precision").empty() ? "training_precision" : "precision")),
              .input_len = table.count("inp"),
              .output_len = table.count("out"),
              .concurrency = table.count(load)},
             table.count("tp", kMostDevices)};
  const std::string command = table.cell("cmd");
  // A perf.csv puts the name of its entry before the model's.
  const std::string model = model_name({.model = option_value(command, {"--model"})});
  if (!model.empty() && run.point.model.ends_with("_" + model)) run.point.model = model;
  for (const std::string& size : {option_value(command, {"-dp", "--data-parallel-size"}),
                                  option_value(command, {"-pp", "--pipeline-parallel-size"})}) {
    if (run.devices) *run.devices *= std::clamp<int64_t>(parse_integer(size).value_or(1), 1, kMostDevices);
  }
  if (const auto rate = parse_double(option_value(command, {"--request-rate"}));
      rate > 0.0 && std::isfinite(*rate))
    run.point.request_rate = rate;
  for (const char* column : {"tp", "dtype", "kv_cache_dtype"}) {
    if (!table.cell(column).empty()) run.point.settings[column] = table.cell(column);
  }
  return run;
}

std::string key_of(const MadTable& table, std::initializer_list<const char*> columns) {
  std::string key;
  for (const char* column : columns) key += lowercase(table.cell(column)) + '\0';
  return key;
}

std::vector<MadRun> latest_runs(MadTable table, const std::set<std::string>& architectures,
                                Importer& importer) {
  std::vector<MadRun> runs;
  std::map<std::string, std::map<std::string, size_t>>
      places;  // by what a point shows, then by what it does not
  csv::DecimalMark mark;
  while (table.row.next()) {
    if (table.row.has_open_quote()) refuse_row(table.name, table.row, "a quote is never closed");
    Point unused;
    const std::string metric = lowercase(table.cell("metric"));
    const bool is_known = figure_of(table, unused) != nullptr;
    if (!table.scenario() || (!metric.empty() && !is_known)) {
      if (is_known || table.scenario())
        importer.warn("rows were left out whose benchmark or metric is not one of MAD's vLLM script");
      continue;
    }
    if (!importer.is_chosen(table.cell("gpu_architecture"), architectures)) continue;
    const std::optional<double> value = performance_of(table, mark);
    if (value && metric.empty()) table.refuse("metric", "the row's figure needs one");
    auto& variants =
        places[key_of(table, {"model", "benchmark", "tp", "inp", "out", "max_concurrency", "bs",
                              "num_prompts", "dtype", "kv_cache_dtype", "precision", "training_precision"})];
    const auto [place, is_new] =
        variants.emplace(key_of(table, {"cmd", "args", "machine_name"}), runs.size());
    if (is_new && runs.size() == limits::kServingPoints)
      limits::refuse_count(table.name, "the number of points", limits::kServingPoints);
    if (is_new) runs.push_back(run_of(table));
    MadRun& run = runs[place->second];
    // A run that failed is one row with no metric.
    if (!is_new && (metric.empty() || run.metrics.contains("") || run.metrics.contains(metric))) {
      importer.warn("the table holds several runs of one point, of which the last counts");
      run = run_of(table);
    }
    run.metrics.insert(metric);
    if (!value) importer.warn("some rows have no figure, as when a run fails");
    if (value) *figure_of(table, run.point) = value;
  }
  for (const auto& [shown, variants] : places) {
    std::set<size_t> order;
    for (const auto& [hidden, place] : variants) order.insert(place);
    for (size_t number = 0; const size_t place : order) {
      if (order.size() > 1) runs[place].point.settings["variant"] = std::to_string(++number);
    }
  }
  return runs;
}

}  // namespace

bool has_mad_rows(std::string_view text, const std::string& name) {
  std::optional<MadTable> table = MadTable::find(text, name);
  for (Point unused; table && table->row.next();) {
    if (table->scenario() && figure_of(*table, unused) != nullptr) return true;
  }
  return false;
}

void read_mad(std::string_view text, Importer& importer) {
  const MadTable table = *MadTable::find(text, importer.file());
  std::set<std::string> architectures;
  for (MadTable rows = table; rows.row.next();) {
    if (rows.scenario()) architectures.insert(rows.cell("gpu_architecture"));
  }
  for (MadRun& run : latest_runs(table, architectures, importer)) {
    Point& point = run.point;
    // `latency` is in seconds, though its unit says ms.
    if (point.scenario == Scenario::batch && point.e2e_ms.mean > 0.0)
      set_batch_rates(*point.e2e_ms.mean, point, importer);
    importer.add(std::move(point), run.devices);
  }
}

}  // namespace accelbench::serving
