// What the job trains. Every rate that is priced must be a rate of that.
#pragma once

#include "analysis/cost/config_object.hpp"
#include "analysis/cost/rate_file.hpp"

namespace accelbench::cost {

struct Workload {
  std::optional<ModelSource> model;
  std::optional<int64_t> seq_len;  ///< known if the model is
  std::optional<Lora> lora;        ///< without adapters, which is the least work, unless a result names them

  bool is_slice() const { return model && model->is_slice(); }
};

/// The command line's words, which win over the config's.
struct WorkloadOptions {
  std::optional<std::string> model;
  std::optional<int64_t> seq_len;
};

/// Takes from the files what the config leaves open. Throws BadInput if any two of them disagree.
Workload read_workload(const ConfigObject& config, const WorkloadOptions& options,
                       const std::vector<const RateFile*>& files);

}  // namespace accelbench::cost
