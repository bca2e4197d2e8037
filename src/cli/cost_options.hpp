// The options of `cost`, which can stand in for a config.
#pragma once

#include "cli/options.hpp"
#include "util/json.hpp"

namespace accelbench {

struct CostOptions : Options {
  std::vector<std::string> files, serving;
  std::vector<double> hourly_costs;
  std::vector<int64_t> devices;
  std::string offers;
  std::optional<double> tokens, runs_per_month, output_tokens_per_month, max_ttft_ms, max_tpot_ms;
  std::optional<int64_t> input_len, output_len, seq_len;
  std::optional<std::string> scenario, model;
  std::vector<std::filesystem::path> convergence;
  bool details = false;

  CostOptions();

  /// The file's, or one that is made of the results and options. Throws BadInput.
  Json cost_config() const;

 private:
  Json listed_offers(bool are_serving) const;
  Json serving_demand(bool is_alone) const;
};

}  // namespace accelbench
