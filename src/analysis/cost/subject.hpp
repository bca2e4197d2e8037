// What the job trains. Every rate that is priced must be a rate of that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accelbench/model_spec.hpp"
#include "analysis/cost/config_object.hpp"
#include "analysis/cost/rate_file.hpp"

namespace accelbench::cost {

/// The command line's words, which win over the config's.
struct SubjectOptions {
  std::optional<std::string> model;
  std::optional<int64_t> seq_len;
};

struct Subject {
  std::optional<std::string> label;  ///< the model's name, and what slice of it
  std::optional<ModelSpec> shape;
  std::optional<int64_t> seq_len;
  bool is_slice = false;
  std::optional<Lora> lora;  ///< without adapters, which is the least work, unless a result names them
};

/// Takes from the files what the config leaves open. Throws BadInput if any two of them disagree.
Subject settle_subject(const ConfigObject& config, const SubjectOptions& options,
                       const std::vector<const RateFile*>& files);

}  // namespace accelbench::cost
