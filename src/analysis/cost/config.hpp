// A cost config with the files that it names, read and checked.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/cost/config_object.hpp"
#include "analysis/cost/convergence_gate.hpp"
#include "analysis/cost/offer.hpp"
#include "analysis/cost/subject.hpp"
#include "job/hardware_table.hpp"

namespace accelbench::cost {

struct StudyOptions {
  std::filesystem::path config_path;  ///< empty if there is none
  SubjectOptions subject;
  std::vector<std::filesystem::path> convergence;
  HardwareTable hardware;
};

struct Study {
  Volume volume;
  Subject subject;
  std::vector<Offer> offers;
  size_t baseline = 0;
  bool is_script_config = false;           ///< then the offers are the H100 and the MI300X
  bool uses_examples = false;              ///< a price, rate or size is one of the script's defaults
  std::vector<std::string> missing_rates;  ///< the keys of those defaults that are rates
  ConvergenceGate convergence;
  std::vector<Assumption> assumed;
  std::vector<std::string> warnings;
};

/// Every file that the config may lead to, whether or not it is valid.
std::vector<std::filesystem::path> files_named_by(const Json& config,
                                                  const std::filesystem::path& config_path);

/// Throws BadInput.
Study read_study(const Json& json, const StudyOptions& options);

}  // namespace accelbench::cost
