// A PEFT adapter that --model names.
#pragma once

#include "job/request.hpp"

namespace accelbench {

struct AdapterConfig {
  std::string base_model;
  int64_t rank;
  double alpha;
  std::vector<std::string> targets;
  std::vector<std::string>
      other_keys;  ///< its settings that change the count, and that we have no option for

  /// A sentence that gives the options which plan or train the same adapters.
  std::string description(const std::string& name) const;
  /// The request for its base, with its settings where the request gives none. Throws BadInput if it has
  /// `other_keys`.
  JobRequest applied_to(JobRequest request) const;
};

/// Of an adapter_config.json, or of a folder that has one and no model. Throws BadInput unless it is LoRA's.
std::optional<AdapterConfig> find_adapter(const std::filesystem::path& path);

}  // namespace accelbench
