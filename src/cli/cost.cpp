// `cost`: what a job costs on each offer, and which to take.
#include "analysis/cost/pricing.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

struct CostOptions : Options {
  std::string offers;
  std::vector<std::filesystem::path> convergence;
  std::optional<std::string> model;
  std::optional<int64_t> seq_len;

  CostOptions() {
    // An option named "config" would have its file's keys read as options.
    add("offers", offers, input_file(),
        "A JSON file that describes the job, and each offer's price and speed",
        {.by_default = "the example figures of the Python cost script", .alias = "config"});
    add("convergence", convergence, input_file(),
        "JSON outputs of compare, or convergence runs and score files with the reference's first. An offer "
        "is recommended only if all pass",
        {.takes = Takes::list});
    add("model", model, text({"MODEL", ValueSyntax::Path::input_file, builtin_model_names()}),
        "The model, by which stated speeds are checked against each device's peak",
        {.by_default = "that of the offers' results"});
    add("seq-len", seq_len, whole_number(2, kLongestSequence), "Sequence length, in tokens",
        {.by_default = "that of the offers' results"});
    add_hardware();
    output = "cost_comparison.json";
    add_json_output();
  }
};

int run_cost(const CostOptions& options) {
  const cost::ConfigOptions given{.config_path = options.offers,
                                  .workload = {options.model, options.seq_len},
                                  .convergence = options.convergence,
                                  .hardware = HardwareTable(options.hardware)};
  const Json config = options.offers.empty() ? Json::object() : cost::read_config(options.offers);
  Outputs outputs(options, cost::files_named_by(config, options.offers));
  outputs.move_earlier_aside();

  const cost::CostReport report = cost::price(cost::read_cost_config(config, given));
  for (const std::string& warning : report.warnings) log_warning(warning);
  outputs.write("output", dump_json(cost::cost_report_json(report)));
  outputs.finish(cost::cost_report_table(report));
  return report.exit_code;
}

}  // namespace

Command cost_command() {
  return {{"cost",
           "Price a fine-tuning job on each offer, and say which is cheapest",
           {"--offers offers.json --convergence comparison.json"}},
          run_cost};
}

}  // namespace accelbench
