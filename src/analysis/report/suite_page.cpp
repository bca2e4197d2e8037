// perf.html: a suite's table, with the results that its newest rows came from.
#include <cmath>
#include <set>

#include "analysis/report/page.hpp"
#include "analysis/report/wording.hpp"
#include "analysis/suite/secrets.hpp"
#include "analysis/suite/selection.hpp"
#include "util/log.hpp"

namespace accelbench::report {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSuiteTitle = "Suite results";
constexpr std::string_view kResultEnding = "_results.json";

/// A row has its figure in full, so that tells its result from any other.
bool has_figure(const SuiteRun& run, std::optional<double> figure) {
  constexpr double kSpreadsheetRounding = 1e-9;
  return figure && std::ranges::any_of(run.rows, [&](const suite::Row& row) {
           const double own = suite::number_in(row).value_or(NAN);
           return std::abs(own - *figure) <= kSpreadsheetRounding * std::abs(own);
         });
}

/// A speed counts only if the suite took it. A result without one can only explain a failure.
bool is_result_of(const SuiteRun& run, const recorded::Result& result) {
  const double figure = result.metrics().front().value;
  if (!std::isfinite(figure)) return run.has_failed();
  return has_figure(run, figure) && (!run.has_failed() || !result.speed_refusal().empty());
}

void add_training(const Json& json, const fs::path& path, const std::vector<const SuiteRun*>& runs,
                  Hosts hosts, Inputs::OfSuite& found) {
  RunFile file = run_from_result(json, path);
  recorded::Result& result = file.result;
  const auto run =
      std::ranges::find_if(runs, [&](const SuiteRun* one) { return is_result_of(*one, result); });
  if (run == runs.end()) return;
  const std::string& entry = suite::cell((*run)->rows.front(), "model");
  file.log.name = entry + std::string(kResultEnding);
  result.label = result.label.empty() ? entry : suite::masked(result.label);
  result.status_reason = suite::masked(result.status_reason);
  if (const std::string host = result.environment.text("host"); hosts == Hosts::hidden && !host.empty())
    result.status_reason = with_name_replaced(result.status_reason, host, "a host");
  for (std::string& warning : result.warnings) warning = suite::masked(warning);
  // An entry's variables may hold addresses and secrets.
  result.environment.json.erase("variables");
  found.runs.push_back(std::move(file));
}

void add_served(const Json& json, const fs::path& path, const std::vector<const SuiteRun*>& runs,
                Inputs::OfSuite& found) {
  serving::Results results = serving::read_own_serving(Fields(json, path), path);
  const auto run = std::ranges::find_if(runs, [&](const SuiteRun* one) {
    return !one->has_failed() && has_figure(*one, results.points.front().output_tokens_per_sec);
  });
  if (run == runs.end()) return;
  results.name = suite::cell((*run)->rows.front(), "model") + std::string(kResultEnding);
  results.label = suite::masked(results.label);
  for (std::string& warning : results.warnings) warning = suite::masked(warning);
  for (serving::Point& point : results.points) {
    for (auto& [key, value] : point.settings) value = with_base_names(value);
  }
  found.servings.push_back(std::move(results));
}

/// In the order of the table.
void add_results(const fs::path& folder, Hosts hosts, Inputs::OfSuite& found) {
  std::map<std::string, std::set<fs::path>> files;
  for (const auto& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename();
    std::error_code unreadable;
    if (name.ends_with(kResultEnding) && file.is_regular_file(unreadable))
      files[without_digest(name.substr(0, name.size() - kResultEnding.size()))].insert(file.path());
  }
  std::map<std::string, std::vector<const SuiteRun*>> runs;
  for (const SuiteRun* run : found.table.newest()) runs[run->stem].push_back(run);
  for (const SuiteRun* run : found.table.newest()) {
    for (const fs::path& path : std::exchange(files[run->stem], {})) {
      try {
        const Json json = read_json(path);
        const std::string schema = Fields(json, path).text("schema").value_or("");
        if (schema.starts_with("accelbench.result/")) add_training(json, path, runs[run->stem], hosts, found);
        if (schema == serving::kServingSchema) add_served(json, path, runs[run->stem], found);
      } catch (const std::exception& damage) {
        log_warning(fmt::format("perf.html leaves out a result: {}", suite::masked(damage.what())));
      }
    }
  }
}

}  // namespace

std::string suite_page(const suite::CsvTable& table, const fs::path& folder, Hosts hosts, bool has_results) {
  Inputs::OfSuite found{SuiteFile(table, folder, hosts)};
  try {
    if (has_results) add_results(folder, hosts, found);
    return render_html(page_content(Inputs(std::move(found), hosts), kSuiteTitle));
  } catch (const std::exception& failure) {
    if (!has_results) throw;
    log_warning(fmt::format("perf.html leaves out the results: {}", suite::masked(failure.what())));
    return suite_page(table, folder, hosts, false);
  }
}

}  // namespace accelbench::report
