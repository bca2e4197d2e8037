// `discover`: the runs that a catalogue holds, or that some tags select.
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/suite_options.hpp"
#include "util/json.hpp"
#include "util/table.hpp"

namespace accelbench {
namespace {

Json discovered_json(const suite::Case& run) {
  return {{"name", run.name},
          {"entry", run.entry_name},
          {"description", suite::masked(run.description)},
          {"tags", run.tags},
          {"workload", run.is_script() ? Json() : Json(run.workload)},
          {"scripts", run.is_script() ? Json(run.script.string()) : Json()},
          {"args", suite::masked_argv(run.args)},
          {"n_gpus", run.devices},
          {"timeout", run.timeout_s}};
}

int run_discover(const SelectionOptions& options) {
  const suite::Catalogue catalogue = options.catalogue();
  suite::Strings everything{"all"};
  for (const suite::Entry& entry : catalogue.entries) {
    if (!entry.is_in_all) everything.push_back(entry.name);
  }
  const std::vector<suite::Case> cases =
      suite::select_cases(catalogue, options.tags.empty() ? everything : options.tags);
  Outputs outputs(options, catalogue.files);

  Table table;
  table.add({"Name", "Tags", "Devices", "Command"});
  Json runs = Json::array();
  for (const suite::Case& run : cases) {
    suite::Strings argv = suite::masked_argv(run.args);
    argv.insert(argv.begin(),
                run.is_script() ? std::filesystem::proximate(run.script).string() : run.workload);
    table.add({run.name, join(run.tags, ","),
               run.devices == suite::kAllDevices ? "all" : fmt::format("{}", run.devices),
               suite::quote_argv(argv)});
    runs.push_back(discovered_json(run));
  }
  outputs.write(
      "output",
      dump_json({{"schema", "accelbench.discover/1"}, {"source", catalogue.source()}, {"runs", runs}}));
  outputs.finish(fmt::format("{}\n{}{} from {}\n", table.text(), cases.size(),
                             cases.size() == 1 ? " run" : " runs", printable(catalogue.source())));
  return kExitOk;
}

}  // namespace

Command discover_command() {
  return {{"discover", "List the runs that a suite holds, without running them", {"--tags smoke"}},
          with_masked_errors<SelectionOptions, run_discover>,
          "every entry"};
}

}  // namespace accelbench
