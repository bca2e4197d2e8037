// `run`: a suite of workloads and scripts, each in a process of its own.
#include <algorithm>

#include "analysis/report/page.hpp"
#include "analysis/suite/run_cases.hpp"
#include "analysis/suite/script_output.hpp"
#include "bench/stop_signal.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/suite_options.hpp"
#include "engine/engine.hpp"
#include "util/host.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "vendor/devices.hpp"

namespace accelbench {
namespace {

struct SuiteOptions : SelectionOptions {
  std::string output_dir = ".";
  std::optional<int64_t> timeout_s;
  std::optional<double> hourly_cost;
  bool resume = false;
  bool dry_run = false;
  bool live_output = false;
  bool hosts = false;
  std::string junit;
  std::string baseline;
  double max_regression = 0.05;

  SuiteOptions() : SelectionOptions("all, but smoke for the built-in suite") {
    add("output-dir", output_dir, directory(), "The folder for perf.csv, perf.html, logs and results",
        {.by_default = "the current folder"});
    add("hourly-cost", hourly_cost, positive_number(),
        "The price of one device, which adds tokens/s per dollar-hour", {.placeholder = "DOLLARS"});
    add_flag("hosts", hosts, "Show host names in perf.html");
    add_output("junit", junit, "Write JUnit XML to this file, or to stdout with -");

    group("Running");
    add_flag("dry-run", dry_run, "Check the entries and print their commands, but run nothing");
    add_flag("resume", resume, "Skip the runs that succeeded, unless their inputs have changed");
    add("timeout", timeout_s, whole_number(0, suite::kLongestTimeoutS),
        "The time limit of each run, or 0 for none",
        {.placeholder = "SECONDS", .by_default = "the entry's timeout, or else 7200"});
    add_flag("live-output", live_output, "Show each run's log on stderr as it is written");
    add_config();

    group("Regression check");
    add("baseline", baseline, input_file(),
        "Fail if a run is worse than its history in this perf.csv. Keep the result files beside it");
    add("max-regression", max_regression, fraction(),
        "How much worse than --baseline a run may be and still pass");
  }
};

std::vector<suite::Case> cases_to_run(const SuiteOptions& options, const suite::Catalogue& catalogue,
                                      const suite::Node& node) {
  const suite::Strings usual{catalogue.files.empty() ? "smoke" : "all"};
  std::vector<suite::Case> cases =
      suite::select_cases(catalogue, options.tags.empty() ? usual : options.tags);
  std::erase_if(cases, [&](const suite::Case& run) {
    const bool is_skipped = suite::has_item(run.skipped_architectures, node.architecture());
    if (is_skipped)
      log_warning(fmt::format("{} is skipped: its skip_gpu_arch names {}", run.label, node.architecture()));
    return is_skipped;
  });
  if (cases.empty()) throw BadInput("every selected entry is skipped on " + node.architecture());
  for (suite::Case& run : cases) {
    run.timeout_s = options.timeout_s.value_or(run.timeout_s);
    if (!run.url.empty())
      log_warning(
          fmt::format("{}: {} is not cloned; the script must find it", run.label, suite::masked(run.url)));
    if (run.devices != suite::kAllDevices) continue;
    if (node.gpus.empty() && gpu_driver_vendor()) {
      throw BadInput(
          fmt::format("{} asks for all GPUs, but this build sees none of them; give their number, as in "
                      "--tags {}:n_gpus=8",
                      run.label, run.entry_name));
    }
    run.devices = std::max<int64_t>(1, std::ssize(node.gpus));
  }
  check_cases(cases);
  return cases;
}

std::optional<suite::Baseline> baseline_from(const SuiteOptions& options) {
  if (!options.baseline.empty()) return suite::Baseline(options.baseline, options.max_regression);
  if (options.has("max-regression")) options.refuse("max-regression", "it needs a --baseline");
  return std::nullopt;
}

/// Returns the files that the suite reads or writes, once sure that it writes over none that it needs.
std::vector<std::filesystem::path> suite_files(const SuiteOptions& options, const suite::Catalogue& catalogue,
                                               const std::vector<suite::Case>& cases,
                                               const suite::ResultsFolder& folder) {
  std::vector<std::filesystem::path> files = options.input_files(catalogue.files);
  files.insert(files.end(), {folder.perf_csv(), folder.perf_html()});
  const size_t needed = files.size();
  for (const suite::Case& run : cases) {
    std::vector<std::filesystem::path> written = suite::csv_places(run);
    written.insert(written.end(), {folder.log(run), folder.environment(run), folder.result(run)});
    if (run.is_serving()) written.insert(written.end(), {folder.tool_output(run), folder.sweep(run)});
    for (const std::filesystem::path& path : written) {
      for (size_t i = 0; i < needed; ++i) {
        if (same_file(path, files[i]))
          throw BadInput(
              fmt::format("{} would write {}, which the suite needs", run.label, in_quotes(path.string())));
      }
      files.push_back(path);
    }
    files.push_back(run.script);
  }
  return files;
}

int show_commands(const std::vector<suite::Case>& cases, const suite::Runner& runner, Outputs outputs) {
  std::string text;
  Json runs = Json::array();
  for (const suite::Case& run : cases) {
    const suite::Program program = runner.program(run);
    const suite::Strings command = suite::masked_argv(program.argv);
    const suite::Strings server = suite::masked_argv(program.server);
    text += fmt::format("# {}: n_gpus {}, timeout {} s\n{}{}\n", run.label, run.devices, run.timeout_s,
                        server.empty() ? "" : suite::quote_argv(server) + " &\n", suite::quote_argv(command));
    runs.push_back(
        {{"name", run.name}, {"command", command}, {"n_gpus", run.devices}, {"timeout", run.timeout_s}});
    if (!server.empty()) runs.back()["server"] = server;
  }
  outputs.write("output", dump_json({{"schema", suite::kSuiteSchema}, {"dry_run", true}, {"runs", runs}}));
  outputs.finish(printable(text));
  return kExitOk;
}

suite::InputFinder input_finder(const SuiteOptions& options, const suite::Catalogue& catalogue,
                                std::vector<std::filesystem::path> files) {
  for (const suite::Entry& entry : catalogue.entries) files.push_back(entry.script);
  files.insert(files.end(), {options.output, options.junit});
  suite::InputFinder finder{options.output_dir};
  for (const std::filesystem::path& file : files) {
    if (!file.empty()) finder.suite_files.insert(std::filesystem::absolute(file).lexically_normal());
  }
  return finder;
}

int run_suite(const SuiteOptions& options) {
  const suite::Catalogue catalogue = options.catalogue();
  const auto page = [&](const suite::CsvTable& table, bool is_last) {
    return report::suite_page(table, options.output_dir,
                              options.hosts ? report::Hosts::shown : report::Hosts::hidden, is_last);
  };
  const suite::Runner runner{
      {std::filesystem::read_symlink("/proc/self/exe"), libtorch_version(), survey_gpus().devices},
      suite::ResultsFolder(options.output_dir, page),
      options.live_output,
      stop_signal,
      options.hourly_cost};
  const std::vector<suite::Case> cases = cases_to_run(options, catalogue, runner.node);
  const std::optional<suite::Baseline> baseline = baseline_from(options);
  if (has_extension(options.output, ".csv"))
    options.refuse("output", "it writes JSON; --output-dir says where perf.csv goes");
  const std::vector<std::filesystem::path> files = suite_files(options, catalogue, cases, runner.folder);
  if (options.dry_run && options.has("junit")) options.refuse("junit", "a dry run has no results");
  if (options.dry_run) return show_commands(cases, runner, Outputs(options, files));
  if (std::ranges::any_of(cases, &suite::Case::is_training)) require_engine();
  runner.folder.prepare();
  Outputs outputs(options, files);
  outputs.move_earlier_aside();

  catch_stop_signals();
  const suite::Summary summary =
      suite::run_cases(cases, runner, input_finder(options, catalogue, files), baseline, options.resume);
  if (!summary.has_lost_folder) runner.folder.finish_page();
  outputs.write("output", dump_json(summary.json(runner.folder)));
  if (outputs.has("junit")) outputs.write("junit", summary.junit());
  outputs.finish(summary.table());
  return summary.exit_code();
}

}  // namespace

Command run_suite_command() {
  return {{"run",
           "Run a suite of training and serving benchmarks, and collect their figures in perf.csv",
           {"--tags smoke --output-dir results", "--tags vllm:benchmark=throughput --hourly-cost 2.50",
            "--models models.json --tags nightly --baseline good/perf.csv"}},
          with_masked_errors<SuiteOptions, run_suite>};
}

}  // namespace accelbench
