// `cost`: what a job costs on each offer, and which to take.
#include "analysis/cost/cost_reports.hpp"
#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

constexpr const char* kDefaultCostOutput = "cost_comparison.json";

cost::StudyOptions study_options_from(const Arguments& arguments) {
  const std::vector<std::string> convergence = arguments.list("convergence");
  return {.config_path = arguments.text("offers").value_or(""),
          .subject = {arguments.text("model"), arguments.integer("seq-len", 2, 1 << 24)},
          .convergence = {convergence.begin(), convergence.end()},
          .hardware = hardware_table_from(arguments)};
}

int run_cost(const Arguments& arguments) {
  const cost::StudyOptions options = study_options_from(arguments);
  const Json config = options.config_path.empty() ? Json::object() : cost::read_config(options.config_path);

  std::vector<std::filesystem::path> inputs = cost::files_named_by(config, options.config_path);
  inputs.insert(inputs.end(), options.convergence.begin(), options.convergence.end());
  for (const char* option : {"offers", "model", "hardware"})
    inputs.emplace_back(arguments.text(option).value_or(""));
  Outputs outputs(inputs);
  outputs.expect("output", arguments.text("output").value_or(kDefaultCostOutput));
  outputs.move_earlier_aside();

  const cost::Study study = cost::read_study(config, options);
  const cost::Decision decision = cost::decide(study);
  for (const std::string& warning : decision.warnings) log_warning(warning);
  outputs.write("output", dump_json(cost::decision_json(study, decision)));
  outputs.finish(cost::decision_table(study, decision));
  return decision.exit_code;
}

}  // namespace

Command cost_command() {
  return {"cost",
          "Price a job on each offer, and say which is cheapest",
          {
              // An option named "config" would have its file's keys read as options.
              {.name = "offers",
               .value_name = "FILE",
               .help = "JSON with the job and the offers, or the cost script's keys [its example figures]",
               .alias = "config"},
              {"convergence", "FILE",
               "Outputs of compare, or runs with the reference first; all must pass for any advice",
               Option::Takes::list},
              {"model", "NAME", "The model that stated rates are held against [the results']"},
              {"seq-len", "N", "Tokens in a sample [the results']"},
              hardware_option(),
              output_option(kDefaultCostOutput),
          },
          run_cost};
}

}  // namespace accelbench
