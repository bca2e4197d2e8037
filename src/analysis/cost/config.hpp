// A cost config with the files that it names, read and checked.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/cost/config_object.hpp"
#include "analysis/cost/convergence_gate.hpp"
#include "analysis/cost/offer.hpp"
#include "analysis/cost/workload.hpp"
#include "job/hardware_table.hpp"

namespace accelbench::cost {

struct ConfigOptions {
  std::filesystem::path config_path;  ///< empty if there is none
  WorkloadOptions workload;
  std::vector<std::filesystem::path> convergence;
  HardwareTable hardware;
};

struct CostConfig {
  Volume volume;
  Workload workload;
  std::vector<Offer> offers;
  size_t baseline = 0;
  bool has_script_keys = false;  ///< it was converted from the cost script's
  bool uses_examples = false;    ///< a price, rate or size is one of the script's defaults
  ConvergenceGate convergence;
  std::vector<Assumption> assumed;
  std::vector<std::string> warnings;
};

/// Every file that the config may lead to, whether or not it is valid.
std::vector<std::filesystem::path> files_named_by(const Json& config,
                                                  const std::filesystem::path& config_path);

/// Throws BadInput.
CostConfig read_cost_config(const Json& json, const ConfigOptions& options);

}  // namespace accelbench::cost
