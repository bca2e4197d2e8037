// `cost`: what tuning and serving cost on each offer, and which to take.
#include "analysis/cost/pricing.hpp"
#include "analysis/report/warnings.hpp"
#include "cli/commands.hpp"
#include "cli/cost_options.hpp"
#include "cli/outputs.hpp"
#include "util/log.hpp"

namespace accelbench {
namespace {

/// Those that several offers share are given once.
void log_warnings(const cost::CostReport& priced) {
  std::vector<std::string> names(priced.offers.size());
  std::ranges::transform(priced.offers, names.begin(), &cost::OfferCost::name);
  std::vector<report::Warning> warnings;
  warnings.reserve(priced.warnings.size());
  for (const std::string& text : priced.warnings) warnings.push_back({text});
  for (const auto& [text, about] : report::merged_warnings(warnings, names)) {
    if (!text.empty()) log_warning(about.empty() ? text : fmt::format("{} ({})", text, about));
  }
}

int run_cost(const CostOptions& options) {
  const cost::ConfigOptions given{.config_path = options.offers,
                                  .source = options.files.empty() ? "the default config" : "the options",
                                  .workload = {options.model, options.seq_len},
                                  .convergence = options.convergence,
                                  .hardware = HardwareTable(options.hardware)};
  const Json config = options.cost_config();
  Outputs outputs(options, cost::files_named_by(config, options.offers));
  outputs.move_earlier_aside();

  const cost::CostReport report = cost::price(cost::read_cost_config(config, given));
  log_warnings(report);
  outputs.write("output", dump_json(cost::cost_report_json(report)));
  outputs.finish(cost::cost_report_table(report) + (options.details
                                                        ? cost::cost_report_details(report)
                                                        : "\n--details shows each offer's bill.\n"));
  return report.exit_code;
}

}  // namespace

Command cost_command() {
  return {{"cost",
           "Price tuning and serving on each offer, and rank the offers",
           {"h100.json mi300x.json --hourly-cost 4.12,3.89 --tokens 2e9",
            "h100-serving.json mi300x-serving.json --hourly-cost 4.12,3.89 --max-tpot-ms 50",
            "--offers offers.json --convergence comparison.json --details"}},
          run_cost};
}

}  // namespace accelbench
