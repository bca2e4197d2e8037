// A cost config with the files that it names, read and checked.
#pragma once

#include "analysis/compare/run_file.hpp"
#include "analysis/cost/config_object.hpp"

namespace accelbench::cost {

/// The command line's words, which win over the config's.
struct WorkloadOptions {
  std::optional<std::string> model;
  std::optional<int64_t> seq_len;
};

struct ConfigOptions {
  std::filesystem::path config_path;  ///< empty if there is none
  std::string source;                 ///< as errors then name it
  WorkloadOptions workload;
  std::vector<std::filesystem::path> convergence;
  HardwareTable hardware;
};

/// What the job trains. Every rate that is priced must be a rate of that.
struct Workload {
  std::optional<ModelSource> model;
  std::optional<int64_t> seq_len;  ///< known if the model is
  std::optional<Lora> lora;        ///< without adapters, which is the least work, unless a result names them
  std::string foreign_model;       ///< the name of the results' model, if it is no ModelSpec
  bool is_foreign_slice = false;

  bool is_slice() const { return is_foreign_slice || (model && model->is_slice()); }
  /// Empty if the model is unknown.
  std::string label() const {
    return model ? model->label() : foreign_model + (is_foreign_slice ? " (slice)" : "");
  }
};

struct CostConfig {
  Demand demand;
  Workload workload;
  serving::LatencyLimit limit;
  std::vector<Offer> offers;  ///< without the excluded ones
  std::vector<ExcludedOffer> excluded;
  std::vector<Offer> excluded_offers;
  std::vector<std::string> unknown_serving_facts;  ///< that a result lacks, and the others are taken to share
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

/// Throws BadInput, as each of its steps below does.
CostConfig read_cost_config(const Json& json, const ConfigOptions& options);

/// What is tuned and served, and the latency limit.
void read_demand(const ConfigObject& object, CostConfig& config);

/// The files that an offer's `serving` names.
std::vector<serving::Results> read_serving_files(const ConfigObject& config, const Demand& demand);
/// One item of `offers`, but for its serving point. The spread of its rate is that of the demand's unit.
Offer read_offer(const ConfigObject& config, const std::vector<serving::Results>& served,
                 const Demand& demand, const HardwareTable& hardware);
/// Gives each offer its best point of the one workload that all have served and `wanted` allows. Moves those
/// with none inside the latency limit to `excluded`. `served` has each offer's files.
void choose_serving_points(const ConfigObject& wanted,
                           const std::vector<std::vector<serving::Results>>& served, CostConfig& config);

/// Nothing for a CPU, or a device that only its driver knows.
std::optional<Accelerator> datasheet_of(const std::string& name, const HardwareTable& hardware);
/// The keys of an offer that can give its tuning speed.
std::vector<std::string> rate_sources();
/// From whichever of them the offer has. The rate of quoted hours or an MFU is worked out later.
void read_tuning_rate(const ConfigObject& config, Unit unit, const HardwareTable& hardware, Offer& offer);
/// The rate of an offer whose `result` is another tool's log.
void read_logged_rate(const ConfigObject& config, const RunFile& run, Unit unit, Offer& offer);
/// Throws if a log's rate stands beside one that was measured in another way.
void require_like_measures(const std::vector<Offer>& offers);

/// Takes from the offers' results what the config leaves open. No two of them may disagree.
Workload read_workload(const ConfigObject& config, const WorkloadOptions& options,
                       const std::vector<Offer>& offers);

/// Gives each rate both units, at one number of tokens to a sample, and one that was not measured its
/// ceiling. Refuses an offer whose devices cannot hold the model, and adds the warnings about each.
void fit_offers_to_job(CostConfig& config);

/// Each file is an output of `compare`, a run or a model's scores. The first run is the others' reference,
/// and so are the first scores on each task.
ConvergenceGate judge_convergence(const std::vector<std::filesystem::path>& files,
                                  std::vector<std::string>& warnings);

}  // namespace accelbench::cost
