// `run`: a suite of workloads and scripts, each in a process of its own.
#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/suite/masking.hpp"
#include "analysis/suite/run_cases.hpp"
#include "analysis/suite/script_csv.hpp"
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

std::vector<suite::Case> cases_to_run(const Arguments& arguments, const suite::Catalogue& catalogue,
                                      const suite::Node& node) {
  const suite::Words usual{catalogue.files.empty() ? "smoke" : "all"};
  std::vector<suite::Case> cases =
      suite::select_cases(catalogue, arguments.has("tags") ? arguments.list("tags") : usual);
  std::erase_if(cases, [&](const suite::Case& run) {
    const bool is_skipped = suite::has_word(run.skipped_architectures, node.architecture());
    if (is_skipped)
      log_warning(fmt::format("{} is skipped: its skip_gpu_arch names {}", run.label, node.architecture()));
    return is_skipped;
  });
  if (cases.empty()) throw BadInput("every selected entry is skipped on " + node.architecture());
  for (suite::Case& run : cases) {
    run.timeout_s = arguments.integer("timeout", 0, suite::kLongestTimeoutS).value_or(run.timeout_s);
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

std::optional<suite::Baseline> baseline_from(const Arguments& arguments) {
  if (arguments.has("baseline"))
    return suite::Baseline(*arguments.text("baseline"), arguments.fraction("max-regression").value_or(0.05));
  if (arguments.has("max-regression")) arguments.refuse("max-regression", "it needs a --baseline");
  return std::nullopt;
}

/// Returns the files that the suite reads or writes, once sure that it writes over none that it needs.
std::vector<std::filesystem::path> suite_files(const Arguments& arguments, const suite::Catalogue& catalogue,
                                               const std::vector<suite::Case>& cases,
                                               const suite::ResultsFolder& folder) {
  std::vector<std::filesystem::path> files = catalogue.files;
  files.emplace_back(arguments.text("baseline").value_or(""));
  if (same_file(files.back(), folder.perf_csv()))
    arguments.refuse("baseline",
                     "this run adds to it, so a regression would become the baseline; use a copy");
  files.insert(files.end(), {arguments.text("config").value_or(""), folder.perf_csv(), folder.perf_html()});
  const size_t needed = files.size();
  for (const suite::Case& run : cases) {
    std::vector<std::filesystem::path> written = suite::csv_places(run);
    written.insert(written.end(), {folder.log(run), folder.environment(run), folder.result(run)});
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

int show_commands(const std::vector<suite::Case>& cases, const suite::Runner& runner, Outputs& outputs) {
  std::string text;
  Json runs = Json::array();
  for (const suite::Case& run : cases) {
    const suite::Words command = suite::masked_words(runner.command(run));
    text += fmt::format("# {}: n_gpus {}, timeout {} s\n{}\n", run.label, run.devices, run.timeout_s,
                        suite::quote_words(command));
    runs.push_back(
        {{"name", run.name}, {"command", command}, {"n_gpus", run.devices}, {"timeout", run.timeout_s}});
  }
  outputs.write("output", dump_json({{"schema", suite::kSuiteSchema}, {"dry_run", true}, {"runs", runs}}));
  outputs.finish(printable(text));
  return kExitOk;
}

suite::InputFinder input_finder(const Arguments& arguments, const suite::Catalogue& catalogue,
                                std::vector<std::filesystem::path> files) {
  for (const suite::Entry& entry : catalogue.entries) files.push_back(entry.script);
  files.emplace_back(arguments.text("output").value_or(""));
  suite::InputFinder finder{arguments.text("output-dir").value_or(".")};
  for (const std::filesystem::path& file : files) {
    if (!file.empty()) finder.suite_files.insert(std::filesystem::absolute(file).lexically_normal());
  }
  return finder;
}

int run_suite(const Arguments& arguments) {
  const suite::Catalogue catalogue = catalogue_from(arguments);
  const suite::Runner runner{
      {std::filesystem::read_symlink("/proc/self/exe"), libtorch_version(), survey_gpus().devices},
      suite::ResultsFolder(arguments.text("output-dir").value_or("."), arguments.flag("hosts")),
      arguments.flag("live-output"),
      stop_signal};
  const std::vector<suite::Case> cases = cases_to_run(arguments, catalogue, runner.node);
  const std::optional<suite::Baseline> baseline = baseline_from(arguments);
  if (has_extension(arguments.text("output").value_or(""), ".csv"))
    arguments.refuse("output", "it writes JSON; --output-dir says where perf.csv goes");
  const std::vector<std::filesystem::path> files = suite_files(arguments, catalogue, cases, runner.folder);
  Outputs outputs(files);
  if (arguments.flag("dry-run")) {
    outputs.expect_from(arguments, "output");
    return show_commands(cases, runner, outputs);
  }
  if (std::ranges::any_of(cases, [](const suite::Case& run) { return !run.workload.empty(); }))
    require_engine();
  runner.folder.prepare();
  outputs.expect_from(arguments, "output");
  outputs.move_earlier_aside();

  catch_stop_signals();
  const suite::Summary summary = suite::run_cases(cases, runner, input_finder(arguments, catalogue, files),
                                                  baseline, arguments.flag("resume"));
  outputs.write("output", dump_json(summary.json(runner.folder)));
  outputs.finish(summary.table());
  return summary.exit_code();
}

}  // namespace

Command run_suite_command() {
  constexpr Option::Takes kFlag = Option::Takes::flag;
  std::vector<Option> options = selection_options("all; of the built-in set, smoke");
  options.insert(
      options.end(),
      {config_option(),
       {"output-dir", "DIR", "For perf.csv, perf.html, logs and results [.]"},
       {"timeout", "SECONDS", "For each run; 0 is no limit [the entry's, else 7200]"},
       {"baseline", "FILE", "An earlier perf.csv, with its results beside it: fail on a regression"},
       {"max-regression", "FRACTION", "How much worse than the baseline passes [0.05]"},
       {"resume", "", "Keep the runs that succeeded and have not changed, and do the rest", kFlag},
       {"live-output", "", "Show each log on stderr as it is written", kFlag},
       {"hosts", "", "Name the hosts in perf.html", kFlag},
       {"dry-run", "", "Print the commands, and run nothing", kFlag},
       output_option()});
  return {"run", "Run a suite of workloads and scripts into one table", options,
          with_masked_errors<run_suite>};
}

}  // namespace accelbench
