// The options of `plan`, and the clusters and layouts that they describe.
#pragma once

#include <map>

#include "analysis/plan/search.hpp"
#include "cli/training_options.hpp"

namespace accelbench {

struct PlanOptions : TrainingOptions {
  PlanOptions();

  std::vector<int64_t> devices;
  int64_t devices_per_node = 8;
  std::optional<double> claim;
  bool search = false;

  HeldChoices degrees;  ///< only the sizes of the layout
  bool distributed_optimiser = false;
  bool adam_8bit = false;
  bool qlora = false;
  bool fp8_base = false;

  std::map<std::string, double> mfu;  ///< by accelerator, and under "" for the rest
  std::vector<Network> networks;
  std::optional<double> latency_us;
  std::vector<std::string> slices;
  std::vector<std::string> probes;
  std::optional<double> bandwidth;
  std::optional<double> shard_bandwidth;

  /// The names in --accelerator; "cpu" if there is none.
  std::vector<std::string> accelerators() const;
  bool is_search() const;
  bool is_projected() const;
  ParallelLayout layout() const;

 private:
  void add_layout_options();
  void add_projection_options();
  /// An option whose one value is a list with commas.
  void add_list(Option option, const std::function<void(const std::vector<std::string>&)>& store);
};

/// One for each accelerator, number of devices and network that makes a difference. Throws BadInput.
std::vector<Cluster> clusters_of(const PlanOptions& options, const std::vector<MeasuredSlice>& slices);

}  // namespace accelbench
